#include "changes/change_range.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "timeline/instant_time.h"

namespace tarn::changes {
namespace {

using timeline::Commit;
using timeline::History;

std::string to_bound(const History& history, const std::string& text) {
  if (equals_ignoring_case(text, "latest")) return history.last_position();
  // Hudi's guides start from "0" or "000".
  if (equals_ignoring_case(text, "earliest") || (!text.empty() && text.find_first_not_of('0') == std::string::npos))
    return "";
  const std::string time = timeline::to_instant(text);
  const auto done = history.commits("", time);
  return !done.empty() && done.back()->instant.position() == time ? time : history.to_position(time);
}

[[noreturn]] void fail_lost(const ChangeRange& range, std::string_view why, const std::string& earliest) {
  const std::string& path = range.history->latest()->path;
  throw Error(ErrorKind::NotFound,
              fmt::format("{}: the changes since {} are lost, as {}; the earliest position that can be read from is {}",
                          path, range.since.empty() ? "the start" : range.since, why, earliest),
              {.table = path});
}

// Whoever is past the last commit that a restore left may have seen those that it undid.
void refuse_restored(const ChangeRange& range) {
  for (const timeline::Instant& instant : range.history->latest()->timeline->instants()) {
    if (instant.action != "restore" || instant.time <= range.since) continue;
    const auto kept = range.history->commits("", instant.time);
    if (range.since > (kept.empty() ? "" : kept.back()->instant.position())) {
      fail_lost(range, "a restore has undone commits", instant.position());
    }
  }
}

bool is_readable(const History& history, const Commit& commit, timeline::StoredFiles& files) {
  return timeline::is_service(commit) ||
         std::ranges::all_of(history.steps(commit), [&](const timeline::GroupStep& step) {
           return !step.lacks_before && files.has_all(step.before) && files.has_all(step.after);
         });
}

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

}  // namespace

ChangeRange::ChangeRange(std::shared_ptr<const timeline::Snapshot> latest, const std::string& start,
                         const std::string& end)
    : history(std::make_shared<History>(std::move(latest))),
      since(to_bound(*history, start)),
      until(end.empty() ? std::max(since, history->last_position()) : to_bound(*history, end)) {
  if (until < since) fail(ErrorKind::Invalid, "the range ends at {}, before its start, {}", end, start);
}

void require_history(Env& env, const ChangeRange& range) {
  refuse_restored(range);
  const History& history = *range.history;
  timeline::StoredFiles files(*env.storage, history.latest()->path);
  const auto is_lost = [&](const Commit* commit) { return !is_readable(history, *commit, files); };
  if (range.since >= history.horizon() && std::ranges::none_of(history.commits(range.since, range.until), is_lost))
    return;
  const auto newest_first = history.commits(history.horizon(), history.last_position()) | std::views::reverse;
  const auto lost = std::ranges::find_if(newest_first, is_lost);
  if (lost == newest_first.end()) fail_lost(range, "commits were archived", history.horizon());
  fail_lost(range, "files were cleaned away", (*lost)->instant.position());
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
    std::set<std::pair<std::string, std::string>> written;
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
  if (!range.since.empty()) state.filter = {written_within(range)};
  return state;
}

}  // namespace tarn::changes
