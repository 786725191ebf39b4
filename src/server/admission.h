// Lets statements start within their tenant's quota, and stops those that pass a limit or lose their client.
// Thread safe.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "server/metrics.h"
#include "server/options.h"
#include "server/refusal.h"
#include "sql/session.h"

namespace tarn::server {

using SteadyTime = std::chrono::steady_clock::time_point;
inline SteadyTime steady_now() { return std::chrono::steady_clock::now(); }

// Called from another thread. True once nobody is waiting for the answer.
using IsGone = std::function<bool()>;

class Admission {
 public:
  // One statement, from its start to its last row.
  class Ticket {
   public:
    // Throws a Refusal. With no `timeout`, the server's own holds.
    Ticket(Admission& owner, std::shared_ptr<sql::Session> session, const sql::Visitor& visitor, IsGone is_gone,
           std::optional<std::chrono::milliseconds> timeout);
    ~Ticket();
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    void watch(IsGone is_gone);
    bool is_stopped() const;
    // Runs a step of the statement. If it was stopped, this throws the reason in place of a bare Cancelled.
    void run(const std::function<void()>& step);

   private:
    friend class Admission;

    Admission* owner_;
    std::shared_ptr<sql::Session> session_;
    std::string tenant_id_;
    std::string protocol_;
    IsGone is_gone_;
    SteadyTime start_ = steady_now();
    std::chrono::milliseconds timeout_;
    std::size_t memory_at_start_bytes_ = 0;
    std::exception_ptr reason_;
    const char* outcome_ = "ok";
  };

  Admission(catalog::Estate& estate, const Options& options, Metrics& metrics);

  void cancel(const sql::Session& session);
  // Whether a statement has run within the last second.
  bool is_busy() const;
  // Refuses new statements, and stops those that still run at `deadline`.
  void close(SteadyTime deadline);
  bool is_closed() const;
  // Until no statement runs, or shortly after that deadline.
  void wait_until_idle() const;

 private:
  void check_all();
  void stop_memory_hog();

  catalog::Estate* estate_;
  const Options* options_;
  Metrics* metrics_;
  mutable std::mutex mutex_;
  std::set<Ticket*> running_;
  SteadyTime last_end_;
  std::optional<SteadyTime> deadline_;
  std::size_t memory_bytes_ = 0;
  std::shared_ptr<void> watchdog_;
};

}  // namespace tarn::server
