#include "services/upkeep.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "index/key_index.h"
#include "metastore/publish.h"
#include "services/archival.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"
#include "services/expiry.h"
#include "services/metadata_upkeep.h"
#include "services/retention.h"
#include "services/stuck.h"
#include "table/inbox.h"
#include "table/rollback.h"
#include "table/service_policy.h"

namespace tarn::services {
namespace {

using Results = std::vector<ServiceResult>;
using timeline::Snapshot;

void add(const Outcome& outcome, Results& results) {
  if (outcome) results.push_back(*outcome);
}

// A clean costs two steps and some listings, so a busy table has one for every few commits.
bool is_clean_due(Env& env, const Snapshot& snapshot) {
  constexpr std::int64_t kCommits = 10;
  constexpr std::int64_t kPauseMs = 60'000;
  const timeline::Instant* last = snapshot.timeline->last_completed("clean");
  return last == nullptr || last->time < time_ago(env, snapshot, kPauseMs) ||
         std::distance(snapshot.commits.upper_bound(last->time), snapshot.commits.end()) >= kCommits;
}

// Another process is doing the same, or this will be due again.
void unless_overtaken(const std::function<void()>& service) {
  try {
    service();
  } catch (const LostRace&) {  // NOLINT(bugprone-empty-catch)
  }
}

void tidy_indexes(const Job& job) {
  constexpr std::int64_t kAbandonedMs = 3'600'000;
  const SnapshotPtr snapshot = job.snapshot();
  for (const auto& [path, partition] : snapshot->partitions) {
    index::KeyIndex(job.env(), *snapshot, path).tidy();
    for (const char* kind : {"index", "deletes"}) {
      const std::string folder = index::segment_folder(*snapshot, kind, path);
      for (const storage::Entry& entry : job.storage().list(folder)) {
        const std::string unfinished = storage::join_path(folder, entry.name);
        const auto info = entry.name.find('.') == std::string::npos ? job.storage().stat(unfinished) : std::nullopt;
        if (info && job.env().clock->now_ms() - info->modified_ms > kAbandonedMs) job.storage().remove_file(unfinished);
      }
    }
  }
}

}  // namespace

std::string keep_up_after(const std::shared_ptr<table::Table>& table, const std::string& instant,
                          const ProgressCallback& progress) {
  Job job{.table = table, .progress = progress, .partitions = std::set<std::string>()};
  return instant.empty() ? "" : keep_up(job, instant);
}

std::string keep_up(Job& job, const std::string& instant) {
  std::string problem;
  bool is_cancelled = false;
  // One service's trouble must not stop the others.
  const auto run = [&](const char* name, const std::function<void()>& service) {
    try {
      if (!is_cancelled) unless_overtaken(service);
    } catch (const Error& error) {
      is_cancelled = error.kind() == ErrorKind::Cancelled;
      if (!is_cancelled && problem.empty())
        problem = fmt::format("The write is committed, but the {} after it failed: {}", name, error.what());
    }
  };
  run("upkeep", [&] {
    const SnapshotPtr snapshot = job.table->snapshot();
    if (job.pace != Pace::Quick) run("metastore's update", [&] { metastore::publish(*job.table); });
    if (snapshot->config->get(table::kServicesSetting, "writers") != "writers") return;
    if (const auto own = snapshot->commits.find(instant); own != snapshot->commits.end()) {
      for (const timeline::WriteStat& stat : own->second->metadata.stats) job.partitions->insert(stat.partition);
    }
    const table::UpkeepSettings settings(*snapshot->config);
    const auto& instants = snapshot->timeline->instants();
    // Each asks first of the snapshot at hand, as most writes leave nothing to do.
    run("clustering", [&] {
      if (settings.clusters && !batches_to_cluster(job, *snapshot, Reach::Inline).empty()) cluster(job, Reach::Inline);
    });
    if (job.pace == Pace::Quick) return;
    run("rollback", [&] { roll_back_abandoned(job, *snapshot); });
    run("compaction", [&] {
      const bool is_planned = std::ranges::count(instants, "compaction", &timeline::Instant::action) > 0;
      if (settings.compacts && (is_planned || !slices_to_compact(job, *snapshot, Reach::Inline).empty()))
        compact(job, Reach::Inline);
    });
    run("clean", [&] {
      const bool is_begun = std::ranges::any_of(
          instants, [](const auto& other) { return other.action == "clean" && !other.is_completed(); });
      if (settings.cleans && is_clean_due(job.env(), *snapshot) &&
          (is_begun || !obsolete_files(job, *snapshot, Depth::Retention).empty()))
        clean(job);
    });
    run("archival", [&] {
      if (settings.archives && is_archival_due(job, *snapshot)) archive(job);
    });
    run("metadata table's compaction", [&] { keep_up_metadata_table(job, *snapshot); });
  });
  return problem;
}

Results maintain(const Job& job, bool is_full) {
  const Reach reach = is_full ? Reach::All : Reach::Due;
  const SnapshotPtr snapshot = job.snapshot();
  const table::UpkeepSettings settings = job.settings(*snapshot);
  Results results;
  if (!job.dry_run) {
    table::recover(job.table->env(), *snapshot);
    table::Inbox::remove_dead(job.env(), table::inboxes_of(snapshot->path));
  }
  std::ranges::move(roll_back_abandoned(job, *snapshot), std::back_inserter(results));
  if (!snapshot->config->partition_fields.empty()) add(expire_partitions(job), results);
  const std::string pending = is_full ? job.snapshot()->timeline->first_pending_write() : "";
  if (!pending.empty() && snapshot->timeline->find(pending) != nullptr &&
      snapshot->timeline->find(pending)->action != "compaction")
    results.push_back(
        {"waiting", pending, fmt::format("the pending write {} may hold some work back; see tarn doctor", pending)});
  // Small groups are merged with their logs. A compaction can then leave others too small or too large.
  unless_overtaken([&] { add(cluster(job, reach), results); });
  std::ranges::move(compact(job, reach), std::back_inserter(results));
  if (is_full && !job.dry_run) add(cluster(job, reach), results);
  if (settings.cleans) unless_overtaken([&] { add(clean(job), results); });
  if (is_full || !results.empty()) {
    add(remove_orphans(job), results);
    if (!job.dry_run) tidy_indexes(job);
  }
  unless_overtaken([&] {
    if (!settings.archives) return;
    if (is_full) finish_archival(job);
    for (Outcome outcome = archive(job); outcome; outcome = job.dry_run ? std::nullopt : archive(job))
      add(outcome, results);
  });
  unless_overtaken([&] { add(keep_up_metadata_table(job, *job.snapshot(), is_full), results); });
  // Last, so that a metastore that is down holds nothing else up.
  if (job.dry_run ? !metastore::is_published(*job.table) : metastore::publish(*job.table, is_full))
    results.push_back({"metastore", "", job.verb("brought", "bring") + " the metastore up to date", 1});
  return results;
}

Results purge_deleted(const Job& job) {
  const auto refuse_holds = [&](const Snapshot& snapshot, const std::string& position) {
    std::vector<std::string> holders;
    for (const Hold& hold : find_holds(job.env(), snapshot)) {
      if (hold.position <= position || hold.kind == Hold::Kind::PendingWrite) holders.push_back(hold.text());
    }
    fail(ErrorKind::Conflict, "{}: deleted rows are still needed by {}; see tarn doctor", snapshot.path,
         holders.empty() ? "work that has just ended" : join(holders, ", "));
  };
  const SnapshotPtr before = job.snapshot();

  if (std::ranges::count(find_holds(job.env(), *before), Hold::Kind::Savepoint, &Hold::kind) > 0)
    fail(ErrorKind::Conflict, "{} has savepoints, which keep deleted rows; delete them first", before->path);
  if (!job.dry_run) table::recover(job.table->env(), *before);
  Results results = compact(job, Reach::All);
  const std::string compacted = job.snapshot()->last_position();
  add(remove_orphans(job), results);
  add(clean(job, Depth::Latest), results);
  if (job.dry_run) {
    results.push_back(
        {"purge", "",
         "would delete whatever that compaction supersedes, and so end time travel to any earlier commit"});
    return results;
  }
  tidy_indexes(job);
  const SnapshotPtr after = job.snapshot();
  const std::string start = before->last_position();
  bool has_old_logs = false;
  for (const auto& [path, partition] : after->partitions) {
    for (const timeline::FileSlice& slice : partition.slices)
      has_old_logs = has_old_logs || (!slice.logs.empty() && after->position_of(slice.logs[0].instant) <= start);
  }
  // A pending clustering has its own copy of its rows.
  const std::string pending = after->timeline->first_pending_write();
  if (has_old_logs || (!pending.empty() && pending < start) || !obsolete_files(job, *after, Depth::Regardless).empty())
    refuse_holds(*after, compacted);
  return results;
}

}  // namespace tarn::services
