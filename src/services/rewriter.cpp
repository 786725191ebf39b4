#include "services/rewriter.h"

#include <arrow/array.h>

#include <algorithm>
#include <optional>

#include "index/key_index.h"
#include "table/row_group_queue.h"

namespace tarn::services {

using table::CopiedRows;
using timeline::FileSlice;
using timeline::WriteStat;

namespace {

bool is_indexed(const timeline::Snapshot& snapshot) {
  return !snapshot.config->key_fields.empty() && !snapshot.config->get(timeline::key::kWriters).empty();
}

}  // namespace

void read_slice(Env& env, const timeline::Snapshot& snapshot, const FileSlice& slice, const RowSink& sink) {
  const auto find_in_base = [&](std::span<const slice::KeyHash> hashes) -> std::optional<slice::BaseMatches> {
    const auto slices = snapshot.slices(slice.partition);
    const auto same = std::ranges::find_if(slices, [&](const FileSlice& other) {
      return other.base && slice.base && other.base->name == slice.base->name;
    });
    if (same == slices.end() || !is_indexed(snapshot)) return std::nullopt;
    return index::KeyIndex(env, snapshot, slice.partition).find_in_base(same - slices.begin(), hashes);
  };
  table::copy_parts(env, slice::SliceReader(env, snapshot, slice, find_in_base), snapshot, sink);
}

Rewriter::Rewriter(const Job& job, const timeline::Snapshot& snapshot, table::Output& pending, std::int64_t total_rows)
    : env_(job.env()),
      snapshot_(snapshot),
      pending_(pending),
      encoder_(snapshot, pending.instant(), pending.token()),
      max_file_bytes_(job.settings(snapshot).max_file_bytes),
      indexes_(is_indexed(snapshot)),
      meter_(job.progress, "writing", total_rows) {}

WriteStat Rewriter::rewrite(const FileSlice& slice) {
  WriteStat stat =
      write(
          slice.partition, slice.file_id, [&](const RowSink& sink) { read_slice(env_, snapshot_, slice, sink); }, true)
          .at(0);
  stat.inserts = 0;
  if (!slice.is_empty()) stat.previous_instant = slice.instant();
  if (slice.base) stat.previous_base = slice.base->name;
  return stat;
}

std::vector<WriteStat> Rewriter::write(const std::string& partition, const std::string& file_id, const RowFeed& feed,
                                       bool is_rewrite) {
  std::vector<WriteStat> stats;
  std::optional<slice::BaseWriter> file;
  slice::KeyColumns unfiled;
  const auto open = [&] {
    const std::string id = file_id.empty() ? env_.random->uuid() + "-0" : file_id;
    const WriteStat& stat = stats.emplace_back(partition, id, encoder_.file_name(id));
    file.emplace(encoder_, pending_.create(partition, stat.name, is_rewrite), partition, stat.name);
  };
  const auto close = [&] {
    WriteStat& stat = stats.back();
    file->close();
    stat.size_bytes = file->size_bytes();
    stat.rows = stat.inserts = file->rows();
    file.reset();
    if (!indexes_) return;
    const auto rows = static_cast<std::size_t>(stat.rows);
    index::SourceKeys keys{{{stat.name, rows}}};
    slice::KeyColumns rest;
    rest.append(unfiled, rows, unfiled.size() - rows);
    if (rest.size() == 0) {
      keys.keys = std::move(unfiled);
    } else {
      keys.keys.append(unfiled, 0, rows);
    }
    unfiled = std::move(rest);
    pending_.add_segment(index::KeyIndex(env_, snapshot_, partition).encode(keys));
  };
  table::RowGroupQueue queue(env_.cpu, encoder_, max_file_bytes_, [&](slice::EncodedRows group) {
    if (file && file_id.empty() && file->size_bytes() + (group.size_bytes() / 2) > max_file_bytes_) close();
    if (!file) open();
    meter_.advance(group.rows, group.rows);
    file->add(std::move(group));
  });
  feed([&](const CopiedRows& rows) {
    if (indexes_) unfiled.append(rows.keys);
    queue.add(rows.columns, rows.bytes_per_row);
  });
  queue.finish();
  if (stats.empty() && !file_id.empty()) open();
  if (file) close();
  return stats;
}

std::int64_t estimated_rows(const std::vector<FileSlice>& slices) {
  std::int64_t rows = 0;
  for (const FileSlice& slice : slices) rows += slice.base ? slice.base->rows : 0;
  return rows;
}

std::int64_t bytes_written(const timeline::CommitMetadata& metadata) {
  std::int64_t bytes = 0;
  for (const WriteStat& stat : metadata.stats) bytes += stat.size_bytes;
  return bytes;
}

}  // namespace tarn::services
