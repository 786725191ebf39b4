// Moves data out of memory, into mapped files in $TMPDIR. Those have no name, so they go when the data does or the
// process dies. Thread safe. A full disk throws Unavailable.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace tarn {

// Room to write in.
std::shared_ptr<arrow::Buffer> spill_space(std::int64_t size_bytes);

// These give the same content. What is given twice is stored once, and a null stays null.
arrow::BufferVector spill_buffers(const arrow::BufferVector& buffers);
arrow::ArrayVector spill(const arrow::ArrayVector& columns);

// Arrow's allocator keeps freed memory for a second, which no budget counts. Each spill calls this.
void release_freed_memory_past_cap();

}  // namespace tarn
