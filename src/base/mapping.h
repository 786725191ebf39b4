// Files mapped into memory. Their pages count as resident once touched, so while the mappings are larger than their
// share of the memory cap, a thread hands those pages back to the kernel's cache. No content is lost by that.
#pragma once

#include <arrow/buffer.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tarn {

// The descriptor may then be closed. Null, with errno set, on failure.
std::shared_ptr<arrow::Buffer> map_file(int descriptor, std::int64_t size_bytes, bool is_writable);

struct ResidentMemory {
  std::size_t all_bytes = 0;
  std::size_t file_bytes = 0;  // Of all files, the program's own included.
};

ResidentMemory resident_memory();

}  // namespace tarn
