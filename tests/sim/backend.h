// Stores in memory, which simulated processes share.
#pragma once

#include <memory>

#include "process.h"
#include "storage/storage.h"

namespace tarn::sim {

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::shared_ptr<storage::Storage> connect(const std::shared_ptr<Process>& process) = 0;
  virtual void cut_power() = 0;
};

// A file system that keeps only what was synced for certain: any other bytes and directory entries may be lost.
// Listings come in no order, and others' changes can fall within one.
std::unique_ptr<Backend> memory_disk(Scheduler& scheduler, Dice& dice);

// S3's requests, beneath tarn's own retries. Listings come in short pages.
std::unique_ptr<Backend> memory_bucket(Scheduler& scheduler, Dice& dice, bool obeys_conditions = true);

}  // namespace tarn::sim
