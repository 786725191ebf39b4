// Passes batches from a feed's thread to the job's. The feed fills the next batch while the job commits one, so
// batches grow as far as they must for the job to keep up.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "connectors/events.h"

namespace tarn::connectors {

class Database;

// Unwinds the feed's thread once the job has closed the outlet.
class Closed : public std::exception {};

class Outlet {
 public:
  struct Options {
    std::chrono::milliseconds interval{};
    std::size_t batch_bytes = 0;
    bool keeps_transactions_whole = false;  // Even those of many batches' size.
  };

  // While one lives, close() cuts short a wait for this database.
  class Watch {
   public:
    Watch(Outlet& outlet, Database& database);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

   private:
    Outlet& outlet_;
    Database& database_;
  };

  explicit Outlet(Options options) : options_(options) {}

  // For the feed. All but batch() may hand the batch over, and so end the life of its cells.
  EventBatch& batch() { return *filling_; }
  void between_transactions();
  void within_transaction(bool is_copy = false);
  void flush();
  void note_time(std::int64_t committed_ms);
  void throw_if_closed() const;
  // What every table has stored. It may be acknowledged.
  Offsets stored() const;
  // Waits until the job has stored everything so far, the position too.
  void drain();
  void end(std::exception_ptr failure);

  // For the job. Null if nothing came in time, or the feed has ended. It throws the feed's failure.
  std::unique_ptr<EventBatch> take(std::chrono::milliseconds wait);
  bool has_ended() const;
  void set_stored(Offsets stored);
  void close();

 private:
  void hand_over();

  const Options options_;
  std::unique_ptr<EventBatch> filling_ = std::make_unique<EventBatch>();
  std::chrono::steady_clock::time_point due_;
  std::atomic<bool> is_wanted_ = false;
  std::atomic<bool> is_closed_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<EventBatch> ready_;
  bool is_ended_ = false;
  std::exception_ptr failure_;
  Offsets stored_;
  std::set<Database*> watched_;
};

}  // namespace tarn::connectors
