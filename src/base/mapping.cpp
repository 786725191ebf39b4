#include "base/mapping.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "base/memory.h"

namespace tarn {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(4);

std::size_t allowance_bytes() { return std::max<std::size_t>(MemoryCap::in_force() / 8, 32 << 20); }

class Mappings {
 public:
  // Never destroyed, since its thread may run while the process exits.
  static Mappings& all() {
    static auto* const instance = new Mappings();
    return *instance;
  }

  void add(void* address, std::size_t size_bytes) {
    const std::scoped_lock lock(mutex_);
    sizes_[address] = size_bytes;
    total_bytes_ += size_bytes;
    if (is_watched_ || total_bytes_ <= allowance_bytes()) return;
    std::thread([this] { watch(); }).detach();
    is_watched_ = true;
  }

  void remove(void* address) {
    const std::scoped_lock lock(mutex_);
    total_bytes_ -= sizes_.extract(address).mapped();
  }

 private:
  // A forked child has the mappings, and not the thread.
  Mappings() {
    pthread_atfork([] { all().mutex_.lock(); }, [] { all().mutex_.unlock(); },
                   [] {
                     all().is_watched_ = false;
                     all().mutex_.unlock();
                   });
  }

  void watch() {
    std::size_t others_bytes = 0;
    for (std::unique_lock lock(mutex_); (is_watched_ = total_bytes_ > allowance_bytes()); lock.lock()) {
      if (resident_memory().file_bytes > others_bytes + allowance_bytes()) {
        for (const auto& [address, size_bytes] : sizes_) ::madvise(address, size_bytes, MADV_DONTNEED);
        // What was touched again meanwhile must not pass for the program's own pages.
        others_bytes = std::min(resident_memory().file_bytes, others_bytes + (allowance_bytes() / 2));
      }
      lock.unlock();
      std::this_thread::sleep_for(kWatchPeriod);
    }
  }

  std::mutex mutex_;
  std::map<void*, std::size_t> sizes_;
  std::size_t total_bytes_ = 0;
  bool is_watched_ = false;
};

class MappedBuffer : public arrow::Buffer {
 public:
  MappedBuffer(void* address, std::int64_t size_bytes, bool is_writable)
      : arrow::Buffer(static_cast<const std::uint8_t*>(address), size_bytes), address_(address) {
    is_mutable_ = is_writable;
    Mappings::all().add(address, size_bytes);
  }
  ~MappedBuffer() override {
    Mappings::all().remove(address_);
    ::munmap(address_, size_);
  }

 private:
  void* address_;
};

}  // namespace

ResidentMemory resident_memory() {
  std::size_t pages = 0;
  std::size_t file_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages >> file_pages;
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return {pages * page_bytes, file_pages * page_bytes};
}

std::shared_ptr<arrow::Buffer> map_file(int descriptor, std::int64_t size_bytes, bool is_writable) {
  void* address = ::mmap(nullptr, size_bytes, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
  return address == MAP_FAILED ? nullptr : std::make_shared<MappedBuffer>(address, size_bytes, is_writable);
}

}  // namespace tarn
