#include "table/partition_changes.h"

#include <arrow/array.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "base/error.h"

namespace tarn::table {

PartitionChanges::PartitionChanges(std::vector<Run> runs) : runs_(std::move(runs)) {
  std::ranges::stable_sort(runs_, {}, &Run::sequence);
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

std::string PartitionChanges::record_key(std::uint32_t row) const {
  const std::size_t index = run_of(row);
  const Run& run = runs_[index];
  const slice::ArrayPtr keys = run.chunk->is_packed() ? run.chunk->read()[0] : run.chunk->columns[0];
  return static_cast<const arrow::StringArray&>(*keys).GetString(run.start + row - starts_[index]);
}

PartitionChanges::Parted PartitionChanges::part_packed(std::span<const std::uint32_t> rows) const {
  std::vector<std::span<const std::uint32_t>> by_run;
  std::map<const Chunk*, std::size_t> wanted;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const std::size_t count = std::ranges::lower_bound(rows, starts_[i + 1]) - rows.begin();
    by_run.push_back(rows.first(count));
    rows = rows.subspan(count);
    if (runs_[i].chunk->is_packed()) wanted[runs_[i].chunk.get()] += count;
  }
  Parted parted;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    const Chunk* chunk = runs_[i].chunk.get();
    if (!chunk->is_packed() || wanted[chunk] != chunk->keys.size()) {
      parted.rest.insert(parted.rest.end(), by_run[i].begin(), by_run[i].end());
    } else if (runs_[i].start == 0) {
      parted.whole.push_back(chunk);
    }
  }
  return parted;
}

void PartitionChanges::gather(std::span<const std::uint32_t> rows, const Visit& visit) const {
  // Threads fill row groups together, so the runs of a few packed chunks take turns.
  constexpr std::size_t kKeptUnpacked = 3;
  std::deque<std::pair<const Chunk*, arrow::ArrayVector>> unpacked;
  const auto columns_of = [&](const Chunk& chunk) -> const arrow::ArrayVector& {
    if (!chunk.is_packed()) return chunk.columns;
    for (const auto& [known, columns] : unpacked) {
      if (known == &chunk) return columns;
    }
    if (unpacked.size() == kKeptUnpacked) unpacked.pop_front();
    return unpacked.emplace_back(&chunk, chunk.read()).second;
  };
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
    for (const auto& column : columns_of(*run.chunk)) {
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
