// The upkeep of a writer that commits many times a second, and must not pause. For one thread at a time.
// Small files merge between its commits, where nothing can get in their way. All that may take long runs beside them.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <set>
#include <string>

#include "table/table.h"

namespace tarn::services {

class StreamUpkeep {
 public:
  // `report` is told, from any thread, what went wrong.
  StreamUpkeep(std::shared_ptr<table::Table> table, std::function<void(const std::string&)> report)
      : table_(std::move(table)), report_(std::move(report)) {}
  // Cancels what is running.
  ~StreamUpkeep() { is_stopping_ = true; }
  StreamUpkeep(const StreamUpkeep&) = delete;
  StreamUpkeep& operator=(const StreamUpkeep&) = delete;

  void after(const std::string& instant);
  // Starts what is waiting, unless earlier work still runs. Call it while idle too.
  void proceed();
  // Returns once nothing is waiting or running.
  void finish();

 private:
  const std::shared_ptr<table::Table> table_;
  const std::function<void(const std::string&)> report_;
  std::set<std::string> waiting_;  // Partitions.
  std::atomic<bool> is_stopping_ = false;
  std::future<void> running_;
};

}  // namespace tarn::services
