#include "table/window.h"

#include <algorithm>

#include "base/error.h"
#include "index/bucket.h"
#include "index/delete_ledger.h"
#include "index/key_index.h"
#include "timeline/history.h"
#include "timeline/plans.h"

namespace tarn::table {
namespace {

using timeline::Commit;
using timeline::Snapshot;

bool covers(const Footprint& footprint, const std::string& partition) {
  return footprint.partition.value_or(partition) == partition;
}

bool overlap(const std::set<GroupId>& a, const std::set<GroupId>& b) {
  return std::ranges::any_of(a, [&](const GroupId& group) { return b.contains(group); });
}

// Each file as a slice of its own, since a service may have retired it already.
Snapshot files_written_by(const Snapshot& now, const std::vector<const Commit*>& commits) {
  Snapshot written{now.path, now.config, now.schema, now.timeline, now.archive};
  written.table_overwritten_at = now.table_overwritten_at;
  for (const Commit* commit : commits) {
    for (const timeline::WriteStat& stat : commit->metadata.stats) {
      timeline::FileSlice& slice = written.partitions[stat.partition].slices.emplace_back(stat.partition, stat.file_id);
      (stat.is_log() ? slice.logs.emplace_back() : slice.base.emplace()) = {stat.name, commit->instant.time,
                                                                            stat.size_bytes};
    }
  }
  return written;
}

std::vector<std::string> ledgers_of(const Commit& commit) {
  std::vector<std::string> partitions;
  const Properties& extra = commit.metadata.extra;
  for (auto entry = extra.lower_bound(std::string(kLedgerKey));
       entry != extra.end() && entry->first.starts_with(kLedgerKey); ++entry) {
    partitions.push_back(entry->first.substr(kLedgerKey.size()));
  }
  return partitions;
}

}  // namespace

Window::Window(Env& env, std::shared_ptr<const Snapshot> planned_on, std::string instant, Reliance reliance)
    : env_(env), planned_on_(std::move(planned_on)), instant_(std::move(instant)), reliance_(std::move(reliance)) {}

bool Window::is_new(const timeline::Instant& instant) const {
  const bool is_plan = instant.action == "compaction";
  if (checked_.contains(instant.time) ||
      !(is_plan || instant.action == "restore" || (instant.is_write() && instant.is_completed())))
    return false;
  const timeline::Instant* seen = planned_on_->timeline->find(instant.time);
  if (instant.position() > instant_ || seen == nullptr) return true;
  return !seen->is_completed() && seen->action != "compaction";
}

bool Window::has_checked(const timeline::Timeline& timeline) const {
  return std::ranges::none_of(timeline.instants(), [&](const timeline::Instant& instant) { return is_new(instant); });
}

void Window::require(bool holds, const char* rule, const std::string& rival, const char* deed) const {
  if (holds || env_.rules_off.contains(rule)) return;
  throw LostRace(fmt::format("{}: another commit, {}, {} meanwhile; nothing was written, so try again",
                             planned_on_->path, rival, deed));
}

void Window::check(const Snapshot& now) {
  check_archive(now);
  Commits commits;
  std::vector<std::string> checked;
  for (const timeline::Instant& instant : now.timeline->instants()) {
    if (!is_new(instant)) continue;
    checked.push_back(instant.time);
    require(instant.action != "restore", "restore", instant.time, "restored the table");
    if (!instant.is_completed()) {
      require(!reliance_.needs_whole_table || instant.time < instant_, "whole", instant.time, "planned a compaction");
      check_compaction(instant.time, timeline::planned_groups(*env_.storage, now, instant));
      continue;
    }
    const Commit& commit = *now.commits.at(instant.time);
    require(!reliance_.needs_whole_table, "whole", instant.time, "wrote the table");
    // Version 6 has no completion times, so its readers take the order of instants for that of commits.
    require(now.config->version >= 8 || reliance_.is_service || instant.time < instant_, "order", instant.time,
            "began later and completed");
    if (timeline::is_service(commit)) {
      check_service(commit);
    } else {
      check_replacements(*commits.emplace_back(&commit));
    }
  }
  if (!commits.empty()) {
    require(now.schema->fingerprint == planned_on_->schema->fingerprint, "schema", commits.back()->instant.time,
            "changed the columns");
    const Snapshot written = files_written_by(now, commits);
    env_.cpu.for_each(reliance_.footprints.size(),
                      [&](std::size_t i) { check_footprint(reliance_.footprints[i], written, commits); });
  }
  checked_.insert(checked.begin(), checked.end());
}

// Archival spares a pending write's window, but a statement reads before it begins.
void Window::check_archive(const Snapshot& now) const {
  const std::string archived = now.archive->last_write();
  const std::string pending = planned_on_->timeline->first_pending_write();
  require(archived <= planned_on_->timeline->complete_until() && (pending.empty() || archived < pending), "archived",
          archived, "completed and was archived");
}

// A compaction takes the logs that completed before it began, so a new log is safe from it.
void Window::check_compaction(const std::string& rival, const std::set<GroupId>& groups) const {
  for (const Footprint& footprint : reliance_.footprints) {
    require(rival < instant_ || !overlap(footprint.rewritten, groups), "compacted", rival,
            "compacted a file that this write rewrites");
    require(!overlap(footprint.revived, groups), "revived", rival, "compacted a file with a key that comes back");
    // A version 6 log is named after the slice that it joins.
    require(planned_on_->config->version >= 8 || !overlap(footprint.read, groups), "renamed", rival,
            "compacted a file that this write changes");
  }
}

void Window::check_service(const Commit& commit) const {
  const std::string& rival = commit.instant.time;
  std::set<GroupId> groups;
  for (const timeline::WriteStat& stat : commit.metadata.stats) groups.emplace(stat.partition, stat.file_id);
  check_compaction(rival, groups);
  groups.clear();
  for (const auto& [partition, ids] : commit.metadata.replaced) {
    require(!reliance_.replaced.contains(partition), "replacing", rival,
            "clustered a partition that this write replaces");
    for (const std::string& id : ids) groups.emplace(partition, id);
  }
  for (const Footprint& footprint : reliance_.footprints) {
    require(!overlap(footprint.read, groups) && !overlap(footprint.rewritten, groups), "clustered", rival,
            "replaced a file that this write relies on");
  }
}

void Window::check_replacements(const Commit& commit) const {
  const timeline::CommitMetadata& other = commit.metadata;
  const std::string& rival = commit.instant.time;

  const bool replaced_all = other.operation == "INSERT_OVERWRITE_TABLE";
  for (const std::string& partition : reliance_.replaced) {
    const bool wrote = replaced_all || other.replaced.contains(partition) ||
                       other.extra.contains(std::string(kLedgerKey) + partition) ||
                       std::ranges::count(other.stats, partition, &timeline::WriteStat::partition) > 0;
    require(!wrote, "replacing", rival, "wrote a partition that this write replaces");
  }
  for (const Footprint& footprint : reliance_.footprints) {
    const bool replaced =
        replaced_all || (footprint.partition ? other.replaced.contains(*footprint.partition) : !other.replaced.empty());
    require(!replaced, "replaced", rival, "replaced a partition that this write changes");
  }
}

void Window::check_groups(const Footprint& footprint, const Commit& commit) const {
  constexpr std::size_t kBucketDigits = 8;
  const bool has_buckets = index::Buckets::of(*planned_on_->config).has_value();
  for (const timeline::WriteStat& stat : commit.metadata.stats) {
    if (!covers(footprint, stat.partition)) continue;
    const GroupId group{stat.partition, stat.file_id};
    // Hudi's writers end a new bucket's id at random.
    const std::string prefix = stat.file_id.substr(0, has_buckets ? kBucketDigits : std::string::npos);
    const auto twin = footprint.rewritten.lower_bound({stat.partition, prefix});
    const bool is_rewritten = twin != footprint.rewritten.end() && twin->first == stat.partition &&
                              (has_buckets ? twin->second.starts_with(prefix) : *twin == group);
    require(!is_rewritten, "rewriting", commit.instant.time, "wrote a file that this write rewrites");
    require(stat.is_log() || !footprint.read.contains(group), "rewritten", commit.instant.time,
            "rewrote a file with some of the same keys");
    require(planned_on_->config->version >= 8 || !footprint.read.contains(group), "group", commit.instant.time,
            "wrote the same file group");
  }
}

void Window::check_keys(const Footprint& footprint, const Snapshot& written, const std::string& partition) const {
  const auto slices = written.slices(partition);
  const auto& shared = footprint.shared.hashes();
  auto next_shared = shared.begin();
  index::KeyIndex index(env_, written, partition);
  for (const index::Hit& hit : index.look_up_untidily(footprint.keys)) {
    const timeline::FileSlice& slice = slices[hit.slice];
    const std::string& rival = index.file(hit).instant;
    const slice::KeyHash key = footprint.keys[hit.key];
    while (next_shared != shared.end() && *next_shared < key) ++next_shared;
    const bool can_share = next_shared != shared.end() && *next_shared == key && hit.file != 0 && hit.version.is_row();
    require(can_share, "key", rival, "wrote some of the same keys");
    if (!can_share) continue;

    const std::size_t own = next_shared - shared.begin();
    const slice::Rank rank = footprint.shared.version(own).rank;
    if (footprint.shared_in[own] == Footprint::kDropped) {
      require(hit.version.rank > rank, "key", rival, "wrote some of the same keys");
      continue;
    }
    require(slice.file_id == footprint.logged.at(footprint.shared_in[own]), "key", rival,
            "wrote some of the same keys");
    // Readers give a tie to the log that began last, and it must go to the one that commits last.
    require(hit.version.rank != rank || rival < instant_, "tie", rival,
            "wrote some of the same keys and ordering values");
  }
}

void Window::check_footprint(const Footprint& footprint, const Snapshot& written, const Commits& commits) const {
  std::map<std::string, std::set<std::string>> deleters;
  for (const Commit* commit : commits) {
    check_groups(footprint, *commit);
    for (const std::string& partition : ledgers_of(*commit)) {
      if (covers(footprint, partition)) deleters[partition].insert(commit->instant.time);
    }
  }
  const auto is_covered = [&](const auto& partition) { return covers(footprint, partition.first); };
  if (!footprint.keys_file.empty() && (!deleters.empty() || std::ranges::any_of(written.partitions, is_covered))) {
    Footprint whole = footprint;
    whole.unpack_keys(env_.storage->read(std::exchange(whole.keys_file, "")));
    return check_footprint(whole, written, commits);
  }
  if (footprint.keys.empty()) return;
  for (const auto& [partition, files] : written.partitions) {
    if (covers(footprint, partition)) check_keys(footprint, written, partition);
  }
  for (const auto& [partition, instants] : deleters) {
    const std::string rival = index::DeleteLedger(env_, written, partition).deleter_of_any(footprint.keys, instants);
    require(rival.empty(), "delete", rival, "deleted some of the same keys");
  }
}

}  // namespace tarn::table
