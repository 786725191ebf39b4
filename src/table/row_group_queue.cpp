#include "table/row_group_queue.h"

#include <arrow/array.h>
#include <arrow/chunked_array.h>

#include <algorithm>

namespace tarn::table {
namespace {

// The unit of a scan's parallelism, and what a point read must decode.
constexpr std::int64_t kMaxGroupRows = 128 << 10;

// A file ends with a whole row group, so this keeps its size within a twelfth of the target.
constexpr std::int64_t kMinGroupsPerFile = 6;

}  // namespace

std::int64_t room_in_group(std::int64_t max_file_bytes, std::int64_t rows, std::int64_t size_bytes,
                           std::int64_t bytes_per_row) {
  const auto max_bytes = std::min<std::int64_t>(max_file_bytes / kMinGroupsPerFile, 64 << 20);
  return std::min(kMaxGroupRows - rows, ((max_bytes - size_bytes) / bytes_per_row) + 1);
}

RowGroupQueue::RowGroupQueue(Executor& executor, const slice::BaseEncoder& encoder, std::int64_t max_file_bytes,
                             Sink sink)
    : executor_(&executor), encoder_(&encoder), max_file_bytes_(max_file_bytes), sink_(std::move(sink)) {}

void RowGroupQueue::add(const arrow::ArrayVector& columns, std::int64_t bytes_per_row) {
  const std::int64_t rows = columns[0]->length();
  for (std::int64_t start = 0; start < rows;) {
    const std::int64_t room = room_in_group(max_file_bytes_, open_rows_, open_bytes_, bytes_per_row);
    const std::int64_t count = std::min(room, rows - start);
    open_.resize(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i)
      open_[i].push_back(count == rows ? columns[i] : columns[i]->Slice(start, count));
    start += count;
    open_rows_ += count;
    open_bytes_ += count * bytes_per_row;
    if (count == room) cut();
    if (std::ssize(ready_) >= executor_->threads()) encode_ready();
  }
}

void RowGroupQueue::finish() {
  if (open_rows_ > 0) cut();
  encode_ready();
}

void RowGroupQueue::cut() {
  arrow::ChunkedArrayVector& group = ready_.emplace_back();
  for (auto& pieces : open_) group.push_back(std::make_shared<arrow::ChunkedArray>(std::move(pieces)));
  open_.clear();
  open_rows_ = open_bytes_ = 0;
}

void RowGroupQueue::encode_ready() {
  std::vector<slice::EncodedRows> encoded(ready_.size());
  executor_->for_each(ready_.size(), [&](std::size_t i) { encoded[i] = encoder_->encode(std::move(ready_[i])); });
  ready_.clear();
  for (auto& rows : encoded) sink_(std::move(rows));
}

}  // namespace tarn::table
