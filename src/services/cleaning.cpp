#include "services/cleaning.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "index/key_index.h"
#include "services/metadata_upkeep.h"
#include "services/retention.h"
#include "timeline/file_groups.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using storage::join_path;
using timeline::Instant;
using timeline::Listing;
using timeline::Snapshot;
using timeline::State;
using Names = std::set<std::string, std::less<>>;

void add_names(const timeline::SlicesByPartition& partitions, Names& names) {
  for (const timeline::FileSlice& slice : partitions | std::views::values | std::views::join) {
    for (std::string& name : slice.file_names()) names.insert(std::move(name));
  }
}

timeline::Clean plan_clean(const Job& job, const Snapshot& snapshot, Depth depth) {
  const table::UpkeepSettings settings = job.settings(snapshot);
  const bool is_routine = depth == Depth::Retention;
  const bool by_versions = is_routine && settings.retained_versions;
  const bool by_versions_alone = by_versions && !settings.retained_commits && !settings.retained_hours;
  std::string floor = !is_routine || by_versions_alone ? kEndOfTime : retention_floor(job.env(), snapshot, settings);
  if (snapshot.commits.empty() || floor <= snapshot.commits.begin()->first) return {};
  const auto holds = depth == Depth::Regardless ? std::vector<Hold>() : find_holds(job.env(), snapshot);
  floor = held_floor(floor, holds);

  const timeline::FileGroups groups(snapshot);
  const auto cutoffs = groups.cutoffs(floor, by_versions ? settings.retained_versions.value_or(1) : 1);
  std::set<std::string> partitions;
  for (const auto& [group, cutoff] : cutoffs) partitions.insert(group.first);
  for (const auto& [path, partition] : snapshot.partitions) {
    if (!is_routine) partitions.insert(path);
  }
  Names saved;
  for (const Hold& hold : holds) {
    if (hold.kind != Hold::Kind::Savepoint || partitions.empty()) continue;
    add_names(groups.all_at(hold.position), saved);
    add_names(groups.as_of(hold.name), saved);
  }

  timeline::Clean plan{
      settings.retained_commits ? "KEEP_LATEST_COMMITS" : "KEEP_LATEST_BY_HOURS", {}, snapshot.commits.rbegin()->first};
  if (by_versions) {
    plan.policy = "KEEP_LATEST_FILE_VERSIONS";
  } else {
    plan.retained = snapshot.commits.lower_bound(std::min(floor, plan.last_commit))->second->instant;
  }
  for (const std::string& partition : partitions) {
    for (storage::Entry& entry : job.storage().list(join_path(snapshot.path, partition))) {
      const auto file = timeline::parse_any_file_name(entry.name);
      if (!file || saved.contains(entry.name) || index::is_undecided(snapshot, file->writer())) continue;
      const auto cutoff = cutoffs.find({partition, file->file_id});
      const bool holds_old_rows =
          !is_routine && entry.name.ends_with(".cdc") && snapshot.position_of(file->writer()) < floor;
      if (holds_old_rows || (cutoff != cutoffs.end() && cutoff->second.covers(snapshot, *file)))
        plan.files[partition].push_back(std::move(entry.name));
    }
  }
  return plan;
}

void remove_files(const Job& job, const Listing& files) {
  for (const auto& [partition, names] : files) {
    const std::string folder = join_path(job.table->path(), partition);
    job.env().io.for_each(names.size(), [&](std::size_t i) {
      timeline::remove_with_checksum(job.storage(), join_path(folder, names[i]));
    });
    // A replaced group's file must not come back after a power cut, once its replacement is archived.
    if (job.storage().stat(folder)) job.storage().sync(folder);
  }
}

void carry_out(const Job& job, const timeline::Clean& plan, const std::string& time) {
  remove_files(job, plan.files);
  job.step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    const Instant* own = step.timeline.find(time);
    if (own == nullptr || own->is_completed()) return {};
    return {step.file(*own, State::Completed, timeline::format_clean_result(plan, time))};
  });
}

bool is_pending_clean(const Instant& instant) { return instant.action == "clean" && !instant.is_completed(); }

bool is_orphan(const Snapshot& snapshot, const std::string& name, const timeline::FileName& file) {
  const std::string& writer = file.writer();
  if (index::is_undecided(snapshot, writer)) return false;
  // Hudi's version 6 logs can hold blocks of any instant.
  if (file.is_log && file.own_instant.empty() && snapshot.config->version < 8) return false;
  if (const auto commit = snapshot.commits.find(writer); commit != snapshot.commits.end()) {
    const bool may_be_unnamed = name.ends_with(".cdc") || (file.is_log && snapshot.config->has_old_logs());
    return !may_be_unnamed && commit->second->metadata.extra.contains(timeline::kWriterKey);
  }
  // Only a checkpoint knows all the files from before the timeline's start.
  const bool is_unknown = snapshot.timeline->is_before_start(writer) && !snapshot.archive->checkpoint_horizon;
  return !is_unknown && !snapshot.archive->has(writer) && snapshot.timeline->find(writer) == nullptr;
}

}  // namespace

std::int64_t count_files(const Listing& files) {
  return std::ranges::distance(files | std::views::values | std::views::join);
}

Listing obsolete_files(const Job& job, const Snapshot& snapshot, Depth depth) {
  return plan_clean(job, snapshot, depth).files;
}

void finish_cleans(const Job& job) {
  const SnapshotPtr snapshot = job.snapshot();
  for (const Instant& instant : snapshot->timeline->instants()) {
    if (!is_pending_clean(instant) || job.dry_run) continue;
    const std::string path = snapshot->instant_path(instant, State::Requested);
    const std::string bytes = job.storage().read_if_present(path).value_or("");
    carry_out(job, reading(path, [&] { return timeline::parse_clean_plan(bytes); }), instant.time);
  }
}

Outcome clean(const Job& job, Depth depth) {
  finish_cleans(job);
  const SnapshotPtr snapshot = job.snapshot();
  const timeline::Clean plan = plan_clean(job, *snapshot, depth);
  if (plan.files.empty()) return std::nullopt;
  ServiceResult result{.service = "clean", .count = count_files(plan.files)};
  result.summary = fmt::format("{} {}", job.verb("deleted", "delete"), counted(result.count, "old file"));
  if (!plan.retained.time.empty()) result.summary += ", keeping every snapshot from " + plan.retained.time;
  if (job.dry_run) return result;
  job.step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    if (has_past_changed(*snapshot, step))
      throw LostRace(snapshot->path + ": its savepoints changed as a clean was planned");
    // Another writer's clean has the same files.
    const auto is_rival = [&](const Instant& other) {
      return other.action == "clean" && snapshot->timeline->find(other.time) == nullptr;
    };
    result.instant =
        depth == Depth::Retention && std::ranges::any_of(step.timeline.instants(), is_rival) ? "" : step.time;
    if (result.instant.empty()) return {};
    const Instant own{.time = step.time, .action = "clean"};
    const std::string bytes = timeline::format_clean_plan(plan, snapshot->path);
    return {step.file(own, State::Requested, bytes), step.file(own, State::Inflight, bytes)};
  });
  if (result.instant.empty()) return std::nullopt;
  carry_out(job, plan, result.instant);
  for (const auto& [partition, names] : plan.files) {
    if (snapshot->config->has_meta_fields) index::KeyIndex(job.env(), *snapshot, partition).tidy();
  }
  return result;
}

Listing orphan_files(const Job& job, const Snapshot& snapshot) {
  Names known;
  for (const auto& [time, commit] : snapshot.commits) {
    for (const timeline::WriteStat& stat : commit->metadata.stats) known.insert(stat.name);
  }
  for (const std::string& name : *snapshot.listing | std::views::values | std::views::join) known.insert(name);
  Listing orphans;
  for (const auto& [partition, names] : timeline::list_data_files(job.env(), snapshot.path)) {
    for (const std::string& name : names) {
      const auto file = timeline::parse_any_file_name(name);
      if (file && !known.contains(name) && is_orphan(snapshot, name, *file)) orphans[partition].push_back(name);
    }
  }
  return orphans;
}

Outcome remove_orphans(const Job& job) {
  const Listing orphans = orphan_files(job, *job.snapshot());
  if (orphans.empty()) return std::nullopt;
  if (!job.dry_run) {
    remove_files(job, orphans);
    // Hudi may have listed them as it built that.
    mend_metadata_table(job);
  }
  const std::int64_t count = count_files(orphans);
  return ServiceResult{"orphans", "",
                       fmt::format("{} {} of no commit", job.verb("deleted", "delete"), counted(count, "file")), count};
}

}  // namespace tarn::services
