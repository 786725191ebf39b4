#include "base/pooled.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>
#include <unordered_map>

#include "base/memory.h"
#include "base/spill.h"

namespace tarn {
namespace {

// Smaller blocks come and go too often to be worth a file.
constexpr std::size_t kLargeBytes = 4 << 20;

struct Blocks {
  std::atomic<std::size_t> held_bytes = 0;
  std::atomic<std::size_t> spilled_count = 0;
  std::mutex mutex;
  std::unordered_map<void*, std::shared_ptr<arrow::Buffer>> spilled;
};

// Never destroyed, since a vector may outlive the process's other statics.
Blocks& blocks() {
  static auto* const instance = new Blocks();
  return *instance;
}

std::size_t share_bytes() { return MemoryCap::in_force() / 4; }

}  // namespace

bool is_pool_tight() { return blocks().held_bytes > share_bytes() / 4; }

void* allocate_pooled(std::size_t size_bytes, bool spills) {
  Blocks& all = blocks();
  if (size_bytes > 0 && (spills || (size_bytes >= kLargeBytes && all.held_bytes + size_bytes > share_bytes()))) {
    auto space = spill_space(static_cast<std::int64_t>(size_bytes));
    void* block = space->mutable_data();
    const std::scoped_lock lock(all.mutex);
    all.spilled[block] = std::move(space);
    ++all.spilled_count;
    return block;
  }
  std::uint8_t* block = nullptr;
  if (!arrow::default_memory_pool()->Allocate(static_cast<std::int64_t>(size_bytes), &block).ok())
    throw std::bad_alloc();
  all.held_bytes += size_bytes;
  return block;
}

void free_pooled(void* block, std::size_t size_bytes) {
  Blocks& all = blocks();
  if (all.spilled_count > 0) {
    std::unique_lock lock(all.mutex);
    if (const auto spilled = all.spilled.extract(block)) {
      --all.spilled_count;
      lock.unlock();
      return;
    }
  }
  all.held_bytes -= size_bytes;
  arrow::default_memory_pool()->Free(static_cast<std::uint8_t*>(block), static_cast<std::int64_t>(size_bytes));
}

}  // namespace tarn
