// A lake's log of logins, statements, refusals and grants. Thread safe.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/store.h"

namespace tarn::catalog {

struct AuditEvent {
  std::int64_t time_us = 0;  // add() sets it.
  std::string user;
  std::string event;    // "login", "statement" or "grant".
  std::string outcome;  // "ok", "denied" or "failed".
  std::string protocol;
  std::string address;
  std::string statement;
  std::string detail;
};

class Audit {
 public:
  explicit Audit(const Home& home);
  ~Audit();
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  // It is stored by the next flush(), so that statements share a sync. Throws once too many are waiting for that.
  void add(AuditEvent event);
  void flush();

  // The next few events after a time, oldest first.
  std::vector<AuditEvent> after(std::int64_t time_us);
  void forget_before(std::int64_t time_us);
  void destroy();

 private:
  Store store_;
  std::mutex flushing_;
  std::mutex mutex_;
  std::vector<AuditEvent> waiting_;
  std::int64_t last_us_ = 0;
};

}  // namespace tarn::catalog
