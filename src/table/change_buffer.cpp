#include "table/change_buffer.h"

#include <arrow/array.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "table/spill.h"

namespace tarn::table {
namespace {

using slice::ArrayPtr;
using slice::Effect;

struct Arrangement {
  std::vector<std::uint32_t> order;
  std::vector<std::uint32_t> starts;  // By path, and one past the last.
};

// A counting sort, with one more partition for the rows to drop.
Arrangement sort_by_partition(const PreparedRows& rows, const std::vector<bool>& left_out) {
  std::vector<std::uint32_t> path_of_row = rows.partitions.path_of_row;
  const std::size_t paths = rows.partitions.paths.size();
  for (const auto& [row, why] : rows.bad) path_of_row[row] = paths;
  for (std::size_t row = 0; row < left_out.size(); ++row) path_of_row[row] = left_out[row] ? paths : path_of_row[row];
  Arrangement sorted{std::vector<std::uint32_t>(rows.rows), std::vector<std::uint32_t>(paths + 2)};
  for (const std::uint32_t path : path_of_row) ++sorted.starts[path + 1];
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  std::vector<std::uint32_t> next = sorted.starts;
  for (std::uint32_t row = 0; row < sorted.order.size(); ++row) sorted.order[next[path_of_row[row]]++] = row;
  sorted.order.resize(sorted.starts[paths]);
  return sorted;
}

// Returns the size of its columns in bytes.
std::int64_t fill(Chunk& chunk, const PreparedRows& rows, const std::vector<std::uint32_t>& order, bool keyed) {
  const bool in_place = std::ssize(order) == rows.rows && std::ranges::is_sorted(order);
  std::map<const arrow::Array*, ArrayPtr> arranged;  // The key and ordering arrays are often data columns too.
  const auto arrange = [&](const ArrayPtr& column) {
    ArrayPtr& result = arranged[column.get()];
    if (!result) result = in_place ? column : slice::take(column, order);
    return result;
  };
  chunk.columns = {arrange(rows.keys)};
  std::ranges::transform(rows.data, std::back_inserter(chunk.columns), arrange);
  if (keyed) {
    arrow::ArrayVector ordering;
    std::ranges::transform(rows.ordering, std::back_inserter(ordering), arrange);
    chunk.keys = slice::KeyColumns(static_cast<const arrow::StringArray&>(*chunk.columns[0]), ordering);
    for (std::int64_t i = 0; i < std::ssize(order) && !rows.deleted.empty(); ++i) {
      const bool valued = !ordering.empty() && ordering[0]->IsValid(i);
      if (rows.is_delete(order[i])) chunk.keys.set_effect(i, valued ? Effect::Delete : Effect::DeleteAlways);
    }
  }
  std::int64_t size_bytes = 0;
  for (const auto& [original, column] : arranged) size_bytes += unwrap(arrow::util::ReferencedBufferSize(*column));
  chunk.bytes_per_row = (size_bytes / std::ssize(order)) + 1;
  return size_bytes;
}

}  // namespace

ChangeBuffer::~ChangeBuffer() { env_->write_buffers.release(reserved_bytes_); }

void ChangeBuffer::convert(const std::function<arrow::ArrayVector(const arrow::ArrayVector&)>& to_new_columns) {
  std::map<std::shared_ptr<const Chunk>, std::shared_ptr<Chunk>> converted;
  const auto convert_run = [&](Run& run) {
    std::shared_ptr<Chunk>& chunk = converted[run.chunk];
    if (!chunk) {
      chunk = std::make_shared<Chunk>(*run.chunk);
      chunk->columns = to_new_columns(chunk->columns);
    }
    run.chunk = chunk;
  };
  for (auto& [path, runs] : events_) std::ranges::for_each(runs, convert_run);
  std::ranges::for_each(everywhere_, convert_run);
}

void ChangeBuffer::add(const PreparedRows& rows, ChangeKind kind, const std::vector<bool>& left_out,
                       std::span<const Place> targets) {
  const auto [order, starts] = sort_by_partition(rows, left_out);
  if (order.empty()) return;
  const Role role = kind.role;
  auto chunk = std::make_shared<Chunk>(Chunk{.kind = std::move(kind), .everywhere = rows.everywhere});
  const std::int64_t size_bytes = fill(*chunk, rows, order, has_key_ || role == Role::Edit);
  for (std::size_t i = 0; i < order.size() && role == Role::Edit; ++i) chunk->targets.push_back(targets[order[i]]);
  const bool fits = env_->write_buffers.try_reserve(size_bytes);
  if (!fits) chunk->columns = spill(chunk->columns);

  const std::scoped_lock lock(mutex_);
  reserved_bytes_ += fits ? size_bytes : 0;
  rows_ += std::ssize(order);
  event_count_ += role == Role::Event ? std::ssize(order) : 0;
  has_deletes_ = has_deletes_ || !rows.deleted.empty();
  RunsByPartition& partitions = role == Role::Event ? events_ : decided_;
  for (std::size_t path = 0; path < rows.partitions.paths.size(); ++path) {
    if (starts[path] == starts[path + 1]) continue;
    (rows.everywhere ? everywhere_ : partitions[rows.partitions.paths[path].path])
        .push_back({chunk, starts[path], starts[path + 1] - starts[path]});
  }
}

}  // namespace tarn::table
