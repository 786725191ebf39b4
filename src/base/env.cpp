#include "base/env.h"

#include <arrow/compute/initialize.h>
#include <sched.h>

#include <algorithm>

#include "base/error.h"

namespace tarn {
namespace {

constexpr int kIoThreads = 16;

// Each thread has a few batches in hand, which no budget counts.
int default_threads(std::size_t memory_bytes) {
  constexpr std::size_t kBytesPerThread = 384 << 20;
  cpu_set_t cores;
  const int available = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<int>(std::clamp<std::size_t>(memory_bytes / kBytesPerThread, 1, available));
}

}  // namespace

Env::Env(std::shared_ptr<storage::Storage> files, int threads, std::size_t memory_limit_bytes)
    : storage(std::move(files)),
      memory_bytes(memory_limit_bytes > 0 ? memory_limit_bytes : machine_memory_bytes() / 10 * 8),
      cap(memory_bytes),
      cpu(threads > 0 ? threads : default_threads(memory_bytes)),
      io(threads == 1 ? 1 : kIoThreads),
      write_buffers(memory_bytes / 4),
      cache(memory_bytes / 8) {
  static const arrow::Status initialized = arrow::compute::Initialize();
  check(initialized);
}

}  // namespace tarn
