// A remote file of known size, for Arrow's readers.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>

namespace tarn::storage {

// Fills `out` or throws. It is called from any thread, and never past the end.
using ReadRange = std::function<void(std::int64_t offset, std::int64_t size_bytes, char* out)>;

std::shared_ptr<arrow::io::RandomAccessFile> ranged_file(std::int64_t size_bytes, ReadRange read);

}  // namespace tarn::storage
