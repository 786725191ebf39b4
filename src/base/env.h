// Everything that tarn takes from its surroundings. Always passed in, so that tests can replace the parts.
// Shared by all the tables of a lake; thread safe.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <string>

#include "base/cache.h"
#include "base/clock.h"
#include "base/executor.h"
#include "base/memory.h"

namespace tarn {

namespace storage {
class Storage;
}
namespace table {
class Reviewer;
}

struct Env {
  // 0 means the machine's cores, or most of its memory.
  Env(std::shared_ptr<storage::Storage> files, int threads, std::size_t memory_limit_bytes);

  std::shared_ptr<storage::Storage> storage;
  std::shared_ptr<Clock> clock = std::make_shared<SystemClock>();
  std::shared_ptr<Random> random = std::make_shared<Random>();
  const std::size_t memory_bytes;
  const MemoryCap cap;
  Executor cpu;
  Executor io;  // For calls that mostly wait, such as syncs.
  MemoryBudget write_buffers;
  Cache cache;
  std::shared_ptr<table::Reviewer> reviewer;  // May be null.
  // Conflict rules to leave out, so that tests can show that each is needed and that they would notice its loss.
  std::set<std::string, std::less<>> rules_off;
};

}  // namespace tarn
