#include "services/checkpoint_builder.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "index/delete_ledger.h"
#include "slice/log_checksum.h"
#include "table/table.h"
#include "table/window.h"
#include "timeline/history.h"

namespace tarn::services {
namespace {

using timeline::Commit;
using timeline::CommitMetadata;
using timeline::Snapshot;

class Trimmer {
 public:
  Trimmer(Env& env, const timeline::History& history, const std::string& horizon)
      : env_(env),
        snapshot_(*history.latest()),
        old_horizon_(history.horizon()),
        cutoffs_(history.groups().cutoffs(horizon + "0")),
        stored_(*env.storage, snapshot_.path) {}

  // A file that is obsolete stays known until the cleaner has deleted it.
  bool keeps_file(const std::string& partition, const std::string& name) {
    const auto file = timeline::parse_file_name(name);
    if (!file) return false;
    const auto cutoff = cutoffs_.find({partition, file->file_id});
    const bool is_obsolete = cutoff != cutoffs_.end() && cutoff->second.covers(snapshot_, *file);
    if (is_obsolete && !stored_.has_all(timeline::FileSlice{partition, file->file_id, timeline::DataFile{name}}))
      return false;
    groups_.emplace(partition, file->file_id);
    return true;
  }

  void note_whole(const Commit& commit) {
    for (const auto& stat : commit.metadata.stats) groups_.emplace(stat.partition, stat.file_id);
  }

  // The commits come in the order of their positions.
  void trim(std::vector<Commit>& commits) {
    for (Commit& commit : commits) {
      std::erase_if(commit.metadata.stats, [&](const auto& stat) { return !keeps_file(stat.partition, stat.name); });
    }
    // Whatever key is not known here, such as a job's offsets, counts where it comes last.
    std::set<std::string> later_keys;
    for (Commit& commit : commits | std::views::reverse) {
      trim_replaced(commit);
      std::erase_if(commit.metadata.extra,
                    [&](const auto& entry) { return !keeps_entry(commit, entry.first, later_keys); });
    }
    drop_repeated_schemas(commits);
    fold_loaded_files(commits);
    std::erase_if(commits, [&](const Commit& commit) {
      const CommitMetadata& left = commit.metadata;
      const std::string& time = commit.instant.time;
      return left.stats.empty() && left.replaced.empty() &&
             left.extra.size() == left.extra.count(timeline::kWriterKey) && time != snapshot_.table_overwritten_at &&
             time != snapshot_.rescaled_at;
    });
  }

 private:
  void trim_replaced(Commit& commit) const {
    for (auto& [partition, ids] : commit.metadata.replaced)
      std::erase_if(ids, [&](const std::string& id) { return !groups_.contains({partition, id}); });
    std::erase_if(commit.metadata.replaced, [&](const auto& entry) {
      const auto partition = snapshot_.partitions.find(entry.first);
      return entry.second.empty() &&
             (partition == snapshot_.partitions.end() || partition->second.overwritten_at != commit.instant.time);
    });
  }

  bool keeps_entry(const Commit& commit, const std::string& key, std::set<std::string>& later_keys) {
    if (key.starts_with(table::kLedgerKey)) return is_in_ledger(commit, key.substr(table::kLedgerKey.size()));
    if (key.starts_with(slice::LogChecksum::kKeyPrefix)) {
      return std::ranges::any_of(commit.metadata.stats, [&](const timeline::WriteStat& stat) {
        return key == slice::LogChecksum::metadata_key(stat.partition, stat.file_id);
      });
    }
    const auto handled = {"schema", timeline::kInternalSchemaKey, timeline::kWriterKey, table::kLoadedFilesKey};
    return std::ranges::count(handled, key) > 0 || later_keys.insert(key).second;
  }

  // Only a ledger that newly trimmed commits added to is looked at again. Those come first.
  bool is_in_ledger(const Commit& commit, const std::string& partition) {
    if (commit.instant.position() > old_horizon_) ledgers_.try_emplace(partition, env_, snapshot_, partition);
    const auto ledger = ledgers_.find(partition);
    return ledger == ledgers_.end() || ledger->second.names(commit.instant.time);
  }

  static void drop_repeated_schemas(std::vector<Commit>& commits) {
    std::vector<Commit*> by_instant;
    by_instant.reserve(commits.size());
    for (Commit& commit : commits) by_instant.push_back(&commit);
    std::ranges::sort(by_instant, {}, [](const Commit* commit) { return commit->instant.time; });
    Properties previous;
    for (Commit* commit : by_instant) {
      Properties own;
      for (const char* key : {"schema", timeline::kInternalSchemaKey}) own.insert(commit->metadata.extra.extract(key));
      if (own == previous || own.empty()) continue;
      commit->metadata.extra.insert(own.begin(), own.end());
      if (!timeline::is_service(*commit)) previous = std::move(own);
    }
  }

  void fold_loaded_files(std::vector<Commit>& commits) const {
    std::string all;
    Commit* last = nullptr;
    for (Commit& commit : commits) {
      const auto list = commit.metadata.extra.extract(table::kLoadedFilesKey);
      // A restore may yet undo an overwrite that is not archived.
      const std::string& overwrite = snapshot_.table_overwritten_at;
      if (!list || (commit.instant.time < overwrite && snapshot_.timeline->is_before_start(overwrite))) continue;
      if (last != nullptr && (last->instant.time < overwrite) != (commit.instant.time < overwrite))
        last->metadata.extra[table::kLoadedFilesKey] = std::exchange(all, "");
      all += (all.empty() || list.mapped().empty() ? "" : ",") + list.mapped();
      last = &commit;
    }
    if (last != nullptr) last->metadata.extra[table::kLoadedFilesKey] = std::move(all);
  }

  Env& env_;
  const Snapshot& snapshot_;
  const std::string old_horizon_;
  const std::map<timeline::GroupId, timeline::FileGroups::Cutoff> cutoffs_;
  timeline::StoredFiles stored_;
  std::set<timeline::GroupId> groups_;  // Those with a file that stays known.
  std::map<std::string, index::DeleteLedger> ledgers_;
};

}  // namespace

timeline::Checkpoint build_checkpoint(Env& env, const std::shared_ptr<const Snapshot>& snapshot,
                                      const std::string& until, const std::string& floor) {
  const timeline::History history(snapshot);
  timeline::Checkpoint checkpoint{until, snapshot->commits.upper_bound(until)->first};
  // A restore can undo what is active, so the horizon must lie before all of that.
  std::string horizon = history.horizon();
  for (const Commit* commit : history.commits(horizon, history.last_position())) {
    if (commit->instant.time > until || commit->instant.position() >= floor) break;
    horizon = commit->instant.position();
  }
  checkpoint.archive.checkpoint_horizon = horizon;

  Trimmer trimmer(env, history, horizon);
  std::vector<Commit> old;
  std::set<std::string_view> named;
  for (const Commit* commit : history.commits("", history.last_position())) {
    const std::string& time = commit->instant.time;
    for (const auto& stat : commit->metadata.stats) named.insert(stat.name);
    if (time <= until && commit->instant.position() <= horizon) {
      old.push_back(*commit);
      continue;
    }
    trimmer.note_whole(*commit);
    if (time <= until) checkpoint.archive.commits[time] = snapshot->commits.at(time);
  }
  for (const auto& [partition, names] : *snapshot->listing) {
    for (const std::string& name : names) {
      if (named.contains(name) || !trimmer.keeps_file(partition, name)) continue;
      checkpoint.unnamed[partition].push_back(name);
      const std::string instant = timeline::parse_file_name(name).value_or(timeline::FileName()).instant;
      if (instant <= until) checkpoint.archive.completions[instant] = snapshot->position_of(instant);
    }
  }
  trimmer.trim(old);
  for (const Commit& commit : old) checkpoint.archive.commits[commit.instant.time] = std::make_shared<Commit>(commit);
  // Writers tell by the last one whether their window is still on the timeline.
  const std::string& last = std::prev(snapshot->commits.upper_bound(until))->first;
  checkpoint.archive.completions[last] = snapshot->position_of(last);
  return checkpoint;
}

}  // namespace tarn::services
