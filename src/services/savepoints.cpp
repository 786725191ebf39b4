#include "services/savepoints.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "services/cleaning.h"
#include "table/restore.h"
#include "timeline/checkpoint.h"
#include "timeline/history.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using timeline::Instant;
using timeline::Snapshot;
using timeline::State;

std::string find_savepoint(const Snapshot& snapshot, const std::string& instant) {
  const std::vector<std::string> all = list_savepoints(snapshot);
  if (all.empty()) fail(ErrorKind::NotFound, "{} has no savepoint", snapshot.path);
  if (!instant.empty() && std::ranges::count(all, instant) == 0)
    fail(ErrorKind::NotFound, "{} has no savepoint {}, only {}", snapshot.path, instant, join(all, ", "));
  return instant.empty() ? all.back() : instant;
}

// Not a service that began before the last write, since time travel to that would leave the write out.
std::string last_commit(const timeline::History& history) {
  const std::string& newest = history.latest()->commits.rbegin()->first;
  const auto commits = history.commits("", history.last_position()) | std::views::reverse;
  return (*std::ranges::find_if(commits,
                                [&](const timeline::Commit* commit) {
                                  return commit->instant.time == newest || !timeline::is_service(*commit);
                                }))
      ->instant.time;
}

// Throws unless a restore could go back to this commit.
timeline::Listing files_to_save(const Job& job, const timeline::History& history, const std::string& instant) {
  const Snapshot& snapshot = *history.latest();
  if (!snapshot.commits.contains(instant)) fail(ErrorKind::NotFound, "{} has no commit {}", snapshot.path, instant);
  const std::string position = history.to_position(instant);
  const auto checkpoint = timeline::read_checkpoint(job.storage(), snapshot.path, snapshot.config->version)
                              .value_or(timeline::Checkpoint());
  for (const timeline::Commit* later :
       history.commits(history.position_before(*snapshot.commits.at(instant)), history.last_position())) {
    const std::string& time = later->instant.time;
    if (time <= checkpoint.until || snapshot.timeline->find(time) == nullptr || position <= history.horizon())
      fail(ErrorKind::NotFound, "{}: the commit {} is too old for a savepoint, since {} is archived", snapshot.path,
           instant, time);
    if (time == snapshot.rescaled_at && time != instant)
      fail(ErrorKind::Invalid, "{}: its bucket count has changed since the commit {}", snapshot.path, instant);
  }
  const timeline::SlicesByPartition slices = history.groups().all_at(position);
  if (position <= history.horizon() || !timeline::StoredFiles(job.storage(), snapshot.path).has_all(slices))
    fail(ErrorKind::NotFound, "{}: the snapshot as of {} was cleaned away", snapshot.path, instant);
  timeline::Listing files;
  for (const timeline::FileSlice& slice : slices | std::views::values | std::views::join)
    std::ranges::move(slice.file_names(), std::back_inserter(files[slice.partition]));
  return files;
}

timeline::Restore plan_restore(const Job& job, const SnapshotPtr& snapshot, const std::string& instant) {
  timeline::Restore plan{find_savepoint(*snapshot, instant)};
  const timeline::History history(snapshot);
  files_to_save(job, history, plan.savepoint);
  if (const Instant* other = foreign_write(job.storage(), *snapshot))
    fail(ErrorKind::Conflict, "{}: another engine's write {} is pending; see tarn doctor", snapshot->path, other->time);
  const std::string position = history.to_position(plan.savepoint);
  std::set<std::string> kept_files;
  for (const timeline::Commit* commit : history.commits("", position)) {
    for (const auto& stat : commit->metadata.stats) kept_files.insert(stat.name);
  }
  for (const Instant& other : snapshot->timeline->instants() | std::views::reverse) {
    // An earlier plan still fits, and version 6 logs may be named after it.
    const bool is_doomed = other.position() > position || (!other.is_completed() && other.action != "compaction");
    if (!other.is_write() || !is_doomed) continue;
    if (snapshot->timeline->is_savepointed(other.time))
      fail(ErrorKind::Invalid, "{}: a restore would undo the later savepoint {}; delete that first", snapshot->path,
           other.time);
    plan.victims.push_back(other);
    const auto is_shared = [&](const timeline::WriteStat& stat) { return kept_files.contains(stat.name); };
    if (other.is_completed() && std::ranges::any_of(snapshot->commits.at(other.time)->metadata.stats, is_shared))
      fail(ErrorKind::Unsupported, "{}: the commit {} was appended to an earlier one's log, so restore with Hudi",
           snapshot->path, other.time);
  }
  return plan;
}

}  // namespace

std::vector<std::string> list_savepoints(const Snapshot& snapshot) {
  std::vector<std::string> times;
  for (const Instant& instant : snapshot.timeline->instants()) {
    if (instant.action == "savepoint") times.push_back(instant.time);
  }
  return times;
}

ServiceResult create_savepoint(const Job& job, const std::string& instant, const std::string& user,
                               const std::string& comment) {
  ServiceResult result{"savepoint"};
  for (bool is_cleaning = true; is_cleaning;) {
    finish_cleans(job);
    job.step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
      is_cleaning = std::ranges::any_of(step.timeline.instants(), [](const Instant& other) {
        return other.action == "clean" && !other.is_completed();
      });
      if (is_cleaning) return {};
      const timeline::History history(job.table->snapshot());
      if (history.latest()->commits.empty()) fail(ErrorKind::Invalid, "{} has no commit to save", job.table->path());
      const Instant own{.time = instant.empty() ? last_commit(history) : instant, .action = "savepoint"};
      result.instant = own.time;
      if (step.timeline.is_savepointed(own.time)) return {};
      const timeline::Savepoint savepoint{user, comment, job.env().clock->now_ms(),
                                          files_to_save(job, history, own.time)};
      return {step.file(own, State::Inflight, ""),
              step.file(own, State::Completed, timeline::format_savepoint(savepoint))};
    });
  }
  result.summary = "saved the snapshot as of " + result.instant;
  return result;
}

ServiceResult delete_savepoint(const Job& job, const std::string& instant) {
  // A savepoint that is decided but not published would come back.
  if (!job.dry_run)
    job.step([](const timeline::StepContext& /*step*/) { return std::vector<timeline::Publication>(); });
  const SnapshotPtr snapshot = job.snapshot();
  const std::string time = find_savepoint(*snapshot, instant);
  const std::string folder = storage::join_path(snapshot->path, snapshot->config->timeline_folder);
  for (const storage::Entry& entry : job.dry_run ? std::vector<storage::Entry>() : job.storage().list(folder)) {
    if (!entry.name.starts_with(time) || entry.name.find(".savepoint") == std::string::npos) continue;
    timeline::remove_with_checksum(job.storage(), storage::join_path(folder, entry.name));
    job.storage().sync(folder);
  }
  return {"savepoint", time, fmt::format("{} the savepoint {}", job.verb("deleted", "delete"), time)};
}

ServiceResult restore(const Job& job, const std::string& instant) {
  timeline::Restore plan = plan_restore(job, job.snapshot(), instant);
  ServiceResult result{"restore"};
  if (!job.dry_run) {
    job.step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
      plan = plan_restore(job, job.table->snapshot(), instant);
      if (plan.victims.empty()) return {};
      const Instant own{.time = result.instant = step.time, .action = "restore"};
      return {step.file(own, State::Requested, timeline::format_restore_plan(plan)),
              step.file(own, State::Inflight, "")};
    });
    table::finish_restore(job.table->env(), *job.table->snapshot());
  }
  result.count = std::ranges::count_if(plan.victims, &Instant::is_completed);
  result.summary = fmt::format("{} {} after the savepoint {}", job.verb("undid", "undo"),
                               counted(result.count, "commit"), plan.savepoint);
  return result;
}

}  // namespace tarn::services
