// Cuts a stream of rows into row groups, encodes several at once, and hands them on in order.
// For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "base/executor.h"
#include "slice/base_writer.h"

namespace tarn::table {

// How many more rows of this size a row group takes; at least one.
std::int64_t room_in_group(std::int64_t max_file_bytes, std::int64_t rows, std::int64_t size_bytes,
                           std::int64_t bytes_per_row);

class RowGroupQueue {
 public:
  using Sink = std::function<void(slice::EncodedRows)>;

  RowGroupQueue(Executor& executor, const slice::BaseEncoder& encoder, std::int64_t max_file_bytes, Sink sink);

  // The columns are those of BaseEncoder::encode().
  void add(const arrow::ArrayVector& columns, std::int64_t bytes_per_row);
  void finish();

 private:
  void cut();
  void encode_ready();

  Executor* executor_;
  const slice::BaseEncoder* encoder_;
  std::int64_t max_file_bytes_;
  Sink sink_;
  std::vector<arrow::ArrayVector> open_;  // By column.
  std::int64_t open_rows_ = 0;
  std::int64_t open_bytes_ = 0;
  std::vector<arrow::ChunkedArrayVector> ready_;
};

}  // namespace tarn::table
