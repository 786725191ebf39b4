#include "base/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <mutex>
#include <set>

namespace tarn {

namespace {

struct Caps {
  void publish() { lowest = all.empty() ? std::numeric_limits<std::size_t>::max() : *all.begin(); }

  std::mutex mutex;
  std::multiset<std::size_t> all;
  std::atomic<std::size_t> lowest = std::numeric_limits<std::size_t>::max();
};

// Never destroyed, since a lake may outlive the process's other statics.
Caps& caps() {
  static auto* const instance = new Caps();
  return *instance;
}

}  // namespace

MemoryCap::MemoryCap(std::size_t bytes) : bytes_(bytes) {
  const std::scoped_lock lock(caps().mutex);
  caps().all.insert(bytes);
  caps().publish();
}

MemoryCap::~MemoryCap() {
  const std::scoped_lock lock(caps().mutex);
  caps().all.erase(caps().all.find(bytes_));
  caps().publish();
}

std::size_t MemoryCap::in_force() { return caps().lowest; }

std::shared_ptr<void> MemoryBudget::try_reserve(std::size_t bytes, std::size_t spare_bytes) {
  const bool fits = used_bytes_->fetch_add(bytes) + bytes + spare_bytes <= limit_bytes_;
  std::shared_ptr<void> held(used_bytes_.get(), [used = used_bytes_, bytes](void* /*counter*/) { *used -= bytes; });
  return fits ? std::move(held) : nullptr;
}

std::size_t machine_memory_bytes() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    std::size_t limit = 0;
    if (std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace tarn
