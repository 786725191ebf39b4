#include "table/partition_changes.h"

#include <arrow/array.h>

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace tarn::table {

PartitionChanges::PartitionChanges(std::vector<Run> runs) : runs_(std::move(runs)) {
  std::ranges::stable_sort(runs_, {}, [](const Run& run) { return run.chunk->kind.sequence; });
  for (const Run& run : runs_) {
    if (run.count >= std::numeric_limits<std::int32_t>::max() - size()) {
      fail(ErrorKind::Unsupported, "one write takes at most 2 billion rows for a partition");
    }
    starts_.push_back(size() + run.count);
    has_only_events_ = has_only_events_ && run.chunk->kind.role == Role::Event;
  }
  if (runs_.empty() || runs_[0].chunk->keys.size() == 0) return;
  keys_.reserve(size());
  for (const Run& run : runs_) keys_.append(run.chunk->keys, run.start, run.count);
}

std::size_t PartitionChanges::run_of(std::uint32_t row) const {
  return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
}

Place PartitionChanges::target(std::uint32_t row) const {
  const std::size_t run = run_of(row);
  return runs_[run].chunk->targets[runs_[run].start + row - starts_[run]];
}

std::int64_t PartitionChanges::event_count() const {
  std::int64_t count = 0;
  for (const Run& run : runs_) count += run.chunk->kind.role == Role::Event ? run.count : 0;
  return count;
}

std::int64_t PartitionChanges::bytes_per_row() const {
  std::int64_t bytes = 0;
  for (const Run& run : runs_) bytes += run.chunk->bytes_per_row * run.count;
  return (bytes / std::max<std::int64_t>(1, size())) + 1;
}

std::string_view PartitionChanges::record_key(std::uint32_t row) const {
  const std::size_t run = run_of(row);
  return static_cast<const arrow::StringArray&>(*runs_[run].chunk->columns[0])
      .GetView(runs_[run].start + row - starts_[run]);
}

void PartitionChanges::gather(std::span<const std::uint32_t> rows, const Visit& visit) const {
  while (!rows.empty()) {
    const std::size_t index = run_of(rows[0]);
    const Run& run = runs_[index];
    const auto some = rows.first(std::ranges::lower_bound(rows, starts_[index + 1]) - rows.begin());
    rows = rows.subspan(some.size());
    const std::uint32_t shift = run.start - starts_[index];
    const bool is_range = std::ranges::adjacent_find(some, [](auto a, auto b) { return a + 1 != b; }) == some.end();
    std::vector<std::uint32_t> within(is_range ? 0 : some.size());
    for (std::size_t i = 0; i < within.size(); ++i) within[i] = some[i] + shift;
    arrow::ArrayVector columns;
    for (const auto& column : run.chunk->columns) {
      columns.push_back(is_range ? column->Slice(some[0] + shift, std::ssize(some)) : slice::take(column, within));
    }
    visit(std::move(columns), run.chunk->bytes_per_row);
  }
}

void PartitionChanges::append_keys(std::span<const std::uint32_t> rows, slice::KeyColumns& out) const {
  if (keys_.size() == 0) return;
  for (const std::uint32_t row : rows) out.append(keys_.hashes()[row], keys_.version(row));
}

}  // namespace tarn::table
