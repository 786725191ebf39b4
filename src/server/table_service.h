// Keeps healthy every table that tarn may write: finds what is due, queues it, and works the queue.
// Any number of servers may do so on one catalog.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "server/workers.h"

namespace tarn::server {

// Its end cancels the jobs that it is running, which go back to the queue.
class TableService {
 public:
  explicit TableService(Hub& hub);

 private:
  struct Watched {
    std::weak_ptr<const timeline::Snapshot> seen;
    SteadyTime looked;
    SteadyTime queued;
    std::string dead_write;  // The last that a job was queued for.
  };

  std::chrono::milliseconds survey();
  void look_at(const catalog::Realm& realm, const table::TableName& name, Watched& watched);
  std::chrono::milliseconds work();
  std::string run(const catalog::QueuedJob& job);

  Hub* hub_;
  const std::string name_;
  std::map<std::string, Watched> watched_;  // By tenant, database and name, as is `failed_`.
  std::mutex mutex_;
  std::map<std::string, SteadyTime> failed_;
  Workers workers_;
};

}  // namespace tarn::server
