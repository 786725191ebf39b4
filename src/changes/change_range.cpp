#include "changes/change_range.h"

#include <algorithm>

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

bool is_readable(const History& history, const Commit& commit, timeline::StoredFiles& files) {
  return timeline::is_service(commit) ||
         std::ranges::all_of(history.steps(commit), [&](const timeline::GroupStep& step) {
           return !step.lacks_before && files.has_all(step.before) && files.has_all(step.after);
         });
}

}  // namespace

ChangeRange::ChangeRange(std::shared_ptr<const timeline::Snapshot> latest, const std::string& start,
                         const std::string& end)
    : history(std::make_shared<History>(std::move(latest))),
      since(to_bound(*history, start)),
      until(end.empty() ? std::max(since, history->last_position()) : to_bound(*history, end)) {
  if (until < since) fail(ErrorKind::Invalid, "the range ends at {}, before its start, {}", end, start);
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

std::string start_position(const ChangeRange& range) {
  refuse_restored(range);
  if (range.since <= range.history->horizon()) return range.since;
  const auto done = range.history->commits(range.history->horizon(), range.since);
  return done.empty() ? range.history->horizon() : done.back()->instant.position();
}

void refuse_other_table(const ChangeRange& range) {
  if (start_position(range) == range.since) return;
  fail(ErrorKind::NotFound,
       "{} has no commit at the position {}, so it is not the table that was being read: that was replaced, restored "
       "or downgraded. Start "
       "again from earliest",
       range.history->latest()->path, range.since);
}

void require_history(Env& env, const ChangeRange& range) {
  refuse_restored(range);
  const History& history = *range.history;
  timeline::StoredFiles files(*env.storage, history.latest()->path);
  const auto is_lost = [&](const Commit* commit) { return !is_readable(history, *commit, files); };
  if (range.since >= history.horizon() && std::ranges::none_of(history.commits(range.since, range.until), is_lost))
    return;
  // A consumer must be able to copy the table there, too.
  fail_lost(range, "they were cleaned or archived",
            std::max(history.horizon(), history.to_position(timeline::oldest_whole_snapshot(history, files))));
}

}  // namespace tarn::changes
