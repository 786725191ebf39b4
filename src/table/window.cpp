#include "table/window.h"

#include <algorithm>

#include "base/error.h"
#include "index/delete_ledger.h"
#include "index/key_index.h"

namespace tarn::table {
namespace {

using timeline::Commit;
using timeline::Snapshot;

bool covers(const Footprint& footprint, const std::string& partition) {
  return footprint.partition.value_or(partition) == partition;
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
  if (checked_.contains(instant.time) ||
      !(instant.action == "restore" || (instant.is_write() && instant.is_completed())))
    return false;
  const timeline::Instant* seen = planned_on_->timeline->find(instant.time);
  return instant.completed > instant_ || seen == nullptr || !seen->is_completed();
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
  Commits commits;
  for (const timeline::Instant& instant : now.timeline->instants()) {
    if (!is_new(instant)) continue;
    require(instant.action != "restore", "restore", instant.time, "restored the table");
    commits.push_back(now.commits.at(instant.time).get());
    check_replacements(*commits.back());
  }
  if (commits.empty()) return;
  require(now.schema->fingerprint == planned_on_->schema->fingerprint, "schema", commits.back()->instant.time,
          "changed the columns");
  env_.cpu.for_each(reliance_.footprints.size(),
                    [&](std::size_t i) { check_footprint(reliance_.footprints[i], now, commits); });
  for (const Commit* commit : commits) checked_.insert(commit->instant.time);
}

void Window::check_replacements(const Commit& commit) const {
  const timeline::CommitMetadata& other = commit.metadata;
  const std::string& rival = commit.instant.time;
  require(!reliance_.needs_whole_table, "whole", rival, "wrote the table");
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
  for (const timeline::WriteStat& stat : commit.metadata.stats) {
    if (!covers(footprint, stat.partition)) continue;
    const GroupId group{stat.partition, stat.file_id};
    require(!footprint.rewritten.contains(group), "rewriting", commit.instant.time,
            "wrote a file that this write rewrites");
    require(stat.is_log() || !footprint.read.contains(group), "rewritten", commit.instant.time,
            "rewrote a file with some of the same keys");
  }
}

void Window::check_keys(const Footprint& footprint, const Snapshot& now, const std::string& partition,
                        const std::set<std::string>& instants) const {
  const auto slices = now.slices(partition);
  const auto& shared = footprint.shared.hashes();
  auto next_shared = shared.begin();
  index::KeyIndex index(env_, now, partition);
  for (const index::Hit& hit : index.look_up_in(footprint.keys, instants)) {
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

void Window::check_footprint(const Footprint& footprint, const Snapshot& now, const Commits& commits) const {
  std::map<std::string, std::set<std::string>> writers;
  std::map<std::string, std::set<std::string>> deleters;
  for (const Commit* commit : commits) {
    check_groups(footprint, *commit);
    for (const timeline::WriteStat& stat : commit->metadata.stats) {
      if (covers(footprint, stat.partition)) writers[stat.partition].insert(commit->instant.time);
    }
    for (const std::string& partition : ledgers_of(*commit)) {
      if (covers(footprint, partition)) deleters[partition].insert(commit->instant.time);
    }
  }
  if (footprint.keys.empty()) return;
  for (const auto& [partition, instants] : writers) check_keys(footprint, now, partition, instants);
  for (const auto& [partition, instants] : deleters) {
    const std::string rival = index::DeleteLedger(env_, now, partition).deleter_of_any(footprint.keys, instants);
    require(rival.empty(), "delete", rival, "deleted some of the same keys");
  }
}

}  // namespace tarn::table
