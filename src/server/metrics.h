// What /metrics shows. It needs no login, so no label holds the name of a table, user or tenant. Thread safe.
#pragma once

#include <map>
#include <mutex>
#include <string>

namespace tarn::server {

class Metrics {
 public:
  // A series is a name and its labels, as Prometheus spells them.
  void add(const std::string& series, double amount = 1);
  void set(const std::string& series, double value);
  void observe_statement(const std::string& protocol, const char* outcome, double seconds);

  std::string text() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, double> values_;
};

// The process's resident memory, apart from mapped files.
std::size_t anonymous_memory_bytes();

}  // namespace tarn::server
