// Vectors for data with an entry per row. Arrow's pool keeps and reuses large blocks, where malloc would hand each
// back to the kernel and fault it in again. Past their share of the memory cap, large ones lie in spill files, so
// code that walks them mostly in order works at any size.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

namespace tarn {

void* allocate_pooled(std::size_t size_bytes, bool spills);
void free_pooled(void* block, std::size_t size_bytes);
// Whether data that is put by for later should leave the rest of the share to that in use.
bool is_pool_tight();

template <class T>
struct PoolAllocator {
  using value_type = T;
  using is_always_equal = std::true_type;

  PoolAllocator() = default;
  explicit PoolAllocator(bool in_file) : spills(in_file) {}
  template <class Other>
  explicit PoolAllocator(const PoolAllocator<Other>& other) : spills(other.spills) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_pooled(count * sizeof(T), spills)); }
  void deallocate(T* block, std::size_t count) { free_pooled(block, count * sizeof(T)); }

  bool operator==(const PoolAllocator& /*other*/) const { return true; }

  bool spills = false;
};

template <class T>
using Pooled = std::vector<T, PoolAllocator<T>>;

// For values that will not be needed for some time.
template <class T>
void put_by(Pooled<T>& values) {
  if (values.size() >= 256 && is_pool_tight()) values = Pooled<T>(values.begin(), values.end(), PoolAllocator<T>(true));
}

}  // namespace tarn
