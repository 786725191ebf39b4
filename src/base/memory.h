// The cap on a process's memory, and the budget that buffered writes draw on. Thread safe.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace tarn {

// Resident memory belongs to the whole process, so the lowest cap that exists holds for all of it.
class MemoryCap {
 public:
  explicit MemoryCap(std::size_t bytes);
  ~MemoryCap();
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;

  static std::size_t in_force();

 private:
  const std::size_t bytes_;
};

class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  std::size_t limit_bytes() const { return limit_bytes_; }

  // Held until the result is dropped. Null means that the caller must spill, since less than `spare_bytes` would be
  // left.
  std::shared_ptr<void> try_reserve(std::size_t bytes, std::size_t spare_bytes = 0);

 private:
  const std::size_t limit_bytes_;
  const std::shared_ptr<std::atomic<std::size_t>> used_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
};

// Physical memory, or the container's limit where that is lower.
std::size_t machine_memory_bytes();

}  // namespace tarn
