#include "table/change_buffer.h"

#include <arrow/array.h>

#include <algorithm>
#include <numeric>

#include "table/row_group_queue.h"

namespace tarn::table {
namespace {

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

}  // namespace

std::shared_ptr<const Chunk> ChangeBuffer::hold(Chunk chunk) const {
  chunk.settle_in(env_->write_buffers);
  return std::make_shared<const Chunk>(std::move(chunk));
}

void ChangeBuffer::convert(const std::function<arrow::ArrayVector(const arrow::ArrayVector&)>& to_new_columns) {
  std::map<std::shared_ptr<const Chunk>, std::shared_ptr<const Chunk>> converted;
  const auto convert_run = [&](Run& run) {
    std::shared_ptr<const Chunk>& result = converted[run.chunk];
    if (!result) {
      Chunk chunk = *run.chunk;
      chunk.replace_columns(to_new_columns(chunk.read()));
      result = hold(std::move(chunk));
    }
    run.chunk = result;
  };
  for (auto& [path, runs] : events_) std::ranges::for_each(runs, convert_run);
  std::ranges::for_each(everywhere_, convert_run);
}

void ChangeBuffer::add(const PreparedRows& rows, const ChangeKind& kind, const std::vector<bool>& left_out,
                       std::span<const Place> targets) {
  const auto [order, starts] = sort_by_partition(rows, left_out);
  if (order.empty()) return;
  const auto chunk = hold({rows, order, kind, has_key_ || kind.role == Role::Edit, targets});

  const std::scoped_lock lock(mutex_);
  rows_ += std::ssize(order);
  event_count_ += kind.role == Role::Event ? std::ssize(order) : 0;
  has_deletes_ = has_deletes_ || !rows.deleted.empty();
  RunsByPartition& partitions = kind.role == Role::Event ? events_ : decided_;
  for (std::size_t path = 0; path < rows.partitions.paths.size(); ++path) {
    if (starts[path] == starts[path + 1]) continue;
    (rows.everywhere ? everywhere_ : partitions[rows.partitions.paths[path].path])
        .push_back({chunk, starts[path], starts[path + 1] - starts[path], kind.sequence});
  }
}

void ChangeBuffer::add_packing(const PreparedRows& rows, std::uint64_t sequence, const Packing& packing) {
  // A run to be packed needs a chunk of its own, to be freed with it. That does not pay for a few rows.
  constexpr std::int64_t kMaxRunsPerGroup = 256;
  const std::int64_t group_rows =
      room_in_group(packing.max_file_bytes, 0, 0, (size_in_memory(rows.data) / rows.rows) + 1);
  const auto [order, starts] = sort_by_partition(rows, {});
  std::vector<bool> is_taken(rows.rows);
  std::size_t taken = 0;
  for (std::size_t path = 0; path < rows.partitions.paths.size(); ++path) {
    const std::string& partition = rows.partitions.paths[path].path;
    const std::uint32_t count = starts[path + 1] - starts[path];
    if (count * kMaxRunsPerGroup < group_rows || !packing.suits(partition)) continue;
    const auto own = std::span(order).subspan(starts[path], count);
    for (const std::uint32_t row : own) is_taken[row] = true;
    taken += count;
    const auto full =
        fill_groups(partition, {hold({rows, own, {}, true, {}}), 0, count, sequence}, packing.max_file_bytes);
    env_->cpu.for_each(full.size(), [&](std::size_t i) { pack(partition, full[i], packing); });
  }
  if (taken < order.size()) add(rows, {Role::Event, sequence}, is_taken);
}

// Returns the groups that the run has filled.
std::vector<ChangeBuffer::OpenGroup> ChangeBuffer::fill_groups(const std::string& partition, Run run,
                                                               std::int64_t max_file_bytes) {
  const std::scoped_lock lock(mutex_);
  rows_ += run.count;
  event_count_ += run.count;
  std::vector<Run>& runs = events_[partition];
  OpenGroup& open = open_[partition];
  std::vector<OpenGroup> full;
  while (run.count > 0) {
    const std::int64_t room = room_in_group(max_file_bytes, open.rows, open.size_bytes, run.chunk->bytes_per_row);
    const auto count = static_cast<std::uint32_t>(std::min<std::int64_t>(room, run.count));
    open.runs.push_back(runs.size());
    runs.push_back({run.chunk, run.start, count, run.sequence});
    open.rows += count;
    open.size_bytes += count * run.chunk->bytes_per_row;
    if (count == room) full.push_back(std::exchange(open, {}));
    run.start += count;
    run.count -= count;
  }
  return full;
}

void ChangeBuffer::pack(const std::string& partition, OpenGroup group, const Packing& packing) {
  std::unique_lock lock(mutex_);
  std::vector<Run>& runs = events_.at(partition);
  std::ranges::stable_sort(group.runs, {}, [&](std::size_t place) { return runs[place].sequence; });
  std::vector<Run> members;
  members.reserve(group.runs.size());
  for (const std::size_t place : group.runs) members.push_back(runs[place]);
  lock.unlock();
  const auto packed = hold({members, packing.packer});
  lock.lock();
  std::uint32_t start = 0;
  for (const std::size_t place : group.runs) {
    runs[place].chunk = packed;
    runs[place].start = std::exchange(start, start + runs[place].count);
  }
}

}  // namespace tarn::table
