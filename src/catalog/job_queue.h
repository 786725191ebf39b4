// The table service's durable queue and history. Thread safe, and shared by every server of a lake.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "catalog/store.h"

namespace tarn::catalog {

struct QueuedJob {
  std::string id;
  std::string tenant;  // Empty for the lake's own tables.
  std::string database;
  std::string table;
  std::string kind = "due";  // Or "full". Either may end in " on local" or " on spark".
  std::string state;         // queued, running, done, failed or cancelled.
  std::int64_t need = 0;
  std::int64_t attempts = 0;
  std::string submitter;  // Empty if a server saw the need.
  std::string owner;
  std::int64_t due_ms = 0;  // When a queued job may start, or a running one's lease ends.
  std::int64_t created_ms = 0;
  std::int64_t started_ms = 0;
  std::int64_t ended_ms = 0;
  std::string result;
};

class JobQueue {
 public:
  JobQueue(Store& store, Clock& clock) : store_(&store), clock_(&clock) {}

  // Returns the id. A like job that is still queued stands for this one, and takes its need.
  std::string submit(const QueuedJob& job);
  std::vector<QueuedJob> list(const std::string& tenant);  // Newest first.
  std::vector<QueuedJob> unfinished();
  bool cancel(const std::string& id);  // False if it has ended.

  // The neediest job that is due, or whose owner's lease has run out. A table has one job running at a time.
  std::optional<QueuedJob> claim(const std::string& owner, std::int64_t lease_ms);
  // False once it is cancelled, or another's.
  bool renew(const QueuedJob& job, std::int64_t lease_ms);
  // Stores its state, result, attempts and due time, if it is still its owner's.
  void release(const QueuedJob& job);
  void keep_latest(int count);

 private:
  std::vector<QueuedJob> select(const std::string& rest, const Store::Row& values);

  Store* store_;
  Clock* clock_;
};

}  // namespace tarn::catalog
