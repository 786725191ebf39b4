#include "changes/latest_state.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "changes/slice_changes.h"
#include "table/rollback.h"
#include "table/row_filter.h"

namespace tarn::changes {
namespace {

using timeline::Commit;
using timeline::History;
using Group = std::pair<std::string, std::string>;

Condition written_within(const ChangeRange& range) {
  const timeline::Snapshot& latest = *range.history->latest();
  const char* column = timeline::kMetaColumns[timeline::kCommitTime];
  // Positions are instants here, and the snapshot has no row from after the range.
  if (latest.config->version < 8) return {column, Comparison::Greater, {range.since}};
  Condition condition{column, Comparison::In};
  for (const Commit* commit : range.history->commits(range.since, range.until))
    condition.values.emplace_back(commit->instant.time);
  for (const auto& [instant, completed] : latest.archive->completions) {
    if (completed > range.since && !latest.commits.contains(instant)) condition.values.emplace_back(instant);
  }
  return condition;
}

// Where a late row loses, Spark's global index logs the stored row again with a new commit time. tarn never does.
std::set<Group> groups_that_may_repeat_rows(const ChangeRange& range) {
  std::set<Group> groups;
  if (range.history->latest()->config->partition_fields.empty() || range.since < range.history->horizon())
    return groups;
  for (const Commit* commit : range.history->commits(range.since, range.until)) {
    for (const auto& stat : commit->metadata.stats) {
      if (stat.is_log() && !commit->metadata.extra.contains(table::kWriterKey))
        groups.emplace(stat.partition, stat.file_id);
    }
  }
  return groups;
}

// The keys that were logged within the range, and have the values that they had at its start.
std::vector<slice::KeyHash> unchanged_keys(Env& env, const ChangeRange& range, const Group& group,
                                           const timeline::Snapshot& end, timeline::StoredFiles& files) {
  const History& history = *range.history;
  const timeline::FileSlice before = history.groups().slice_at(group.first, group.second, range.since);
  const timeline::FileSlice after = history.groups().slice_at(group.first, group.second, range.until);
  if (!before.base || !after.base || before.base->name != after.base->name || !files.has_all(before)) return {};
  const auto start = history.view(range.since, {{group.first, {before}}});
  const auto is_new = [&](std::string_view instant) { return history.to_position(std::string(instant)) > range.since; };
  const SliceChanges changes = compare_slices(env, {*start, before}, {end, after}, {is_new});
  const auto& hashes = changes.after.keys.hashes();
  std::set<slice::KeyHash> keys(hashes.begin(), hashes.end());
  for (const auto* rows : {&changes.diff.updated_to, &changes.diff.inserted}) {
    for (const std::uint32_t row : *rows) keys.erase(hashes[row]);
  }
  return {keys.begin(), keys.end()};
}

}  // namespace

std::vector<std::uint32_t> LatestState::rows(const timeline::FileSlice& slice, const slice::SliceReader& reader,
                                             int part) const {
  std::vector<std::uint32_t> rows = table::matching_rows(filter, reader.read(part, {timeline::kCommitTime})->columns());
  const auto left_out = unchanged.find({slice.partition, slice.file_id});
  if (left_out == unchanged.end()) return rows;
  const slice::KeyColumns keys = table::read_keys(*snapshot, reader, part);
  std::erase_if(rows, [&](std::uint32_t row) {
    return std::binary_search(left_out->second.begin(), left_out->second.end(), keys.hashes()[row]);
  });
  return rows;
}

LatestState latest_state(Env& env, const ChangeRange& range) {
  refuse_restored(range);
  const History& history = *range.history;
  const timeline::Snapshot& latest = *history.latest();
  if (!range.since.empty() && !latest.config->has_meta_fields) {
    fail(ErrorKind::Unsupported, "{} has no meta fields to say when a row was written; read its changes as 'cdc'",
         latest.path);
  }
  timeline::SlicesByPartition slices = history.groups().all_at(range.until);
  if (!range.since.empty() && range.since >= history.horizon()) {
    std::set<Group> written;
    for (const Commit* commit : history.commits(range.since, range.until)) {
      for (const auto& stat : commit->metadata.stats) written.emplace(stat.partition, stat.file_id);
    }
    for (auto& [partition, some] : slices) {
      std::erase_if(some,
                    [&](const timeline::FileSlice& slice) { return !written.contains({partition, slice.file_id}); });
    }
  }

  timeline::StoredFiles files(*env.storage, latest.path);
  if (range.until < history.horizon() || !files.has_all(slices)) {
    fail(ErrorKind::NotFound, "{}: the snapshot at {} was cleaned away; the oldest one left is {}", latest.path,
         range.until, timeline::oldest_whole_snapshot(history, files));
  }
  LatestState state{history.view(range.until, std::move(slices))};
  if (range.since.empty()) return state;
  state.filter = {written_within(range)};
  for (const Group& group : groups_that_may_repeat_rows(range)) {
    if (auto keys = unchanged_keys(env, range, group, *state.snapshot, files); !keys.empty())
      state.unchanged[group] = std::move(keys);
  }
  return state;
}

}  // namespace tarn::changes
