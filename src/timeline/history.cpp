#include "timeline/history.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tarn::timeline {
namespace {

const std::string& position(const Commit* commit) { return commit->instant.position(); }

// The last position of which the snapshot has a trace, but no commit.
std::string find_horizon(const Snapshot& snapshot) {
  if (snapshot.archive->checkpoint_horizon) return *snapshot.archive->checkpoint_horizon;
  std::string horizon;
  for (const auto& [instant, completed] : snapshot.archive->completions) {
    if (!snapshot.commits.contains(instant)) horizon = std::max(horizon, completed);
  }
  for (const auto& [instant, commit] : snapshot.archive->carried) horizon = std::max(horizon, position(commit.get()));
  if (snapshot.commits.empty()) return horizon;
  const std::string& first = snapshot.commits.begin()->first;
  bool is_cut = snapshot.archive->is_cut;
  for (const auto& names : *snapshot.listing | std::views::values) {
    is_cut = is_cut || std::ranges::any_of(names, [&](const std::string& name) {
               const auto file = parse_file_name(name);
               return file && !file->is_log && file->instant < first &&
                      !snapshot.archive->completions.contains(file->instant);
             });
  }
  return is_cut ? std::max(horizon, snapshot.commits.begin()->second->instant.position()) : horizon;
}

}  // namespace

bool is_service(const Commit& commit) {
  const std::string& operation = commit.metadata.operation;
  return operation == "COMPACT" || operation == "CLUSTER" || operation == "LOG_COMPACT" ||
         operation == "BUCKET_RESCALE";
}

History::History(std::shared_ptr<const Snapshot> latest)
    : latest_(std::move(latest)), groups_(*latest_), horizon_(find_horizon(*latest_)) {
  for (const auto& [time, commit] : latest_->commits) commits_.push_back(commit.get());
  std::ranges::stable_sort(commits_, {}, position);
  for (const Commit* commit : commits_) {
    newest_instants_.push_back(std::max(commit->instant.time, newest_instants_.empty() ? "" : newest_instants_.back()));
  }
}

std::span<const Commit* const> History::commits(std::string_view since, std::string_view until) const {
  const auto first = std::ranges::upper_bound(commits_, since, std::less<>(), position);
  return {first, std::ranges::upper_bound(first, commits_.end(), until, std::less<>(), position)};
}

std::string History::last_position() const { return commits_.empty() ? "" : position(commits_.back()); }

std::string History::to_position(const std::string& time) const { return std::string(latest_->position_of(time)); }

std::string History::position_before(const Commit& commit) const {
  const auto own = std::ranges::lower_bound(commits_, position(&commit), {}, position);
  return std::max(horizon_, own == commits_.begin() ? "" : position(*std::prev(own)));
}

std::vector<GroupStep> History::steps(const Commit& commit) const {
  const std::string before = position_before(commit);
  std::map<std::pair<std::string, std::string>, GroupStep> by_group;
  const auto step_of = [&](const std::string& partition, const std::string& file_id) -> GroupStep& {
    const auto [step, is_new] = by_group.try_emplace({partition, file_id});
    if (is_new) {
      step->second = {groups_.slice_at(partition, file_id, before),
                      groups_.slice_at(partition, file_id, position(&commit))};
    }
    return step->second;
  };
  for (const auto& [partition, ids] : commit.metadata.replaced) {
    for (const auto& id : ids) {
      GroupStep& step = step_of(partition, id);
      step.may_delete = true;
      step.lacks_before = step.before.is_empty() && !horizon_.empty();
    }
  }
  for (const WriteStat& stat : commit.metadata.stats) {
    GroupStep& step = step_of(stat.partition, stat.file_id);
    step.may_delete = step.may_delete || stat.deletes > 0;
    step.lacks_before =
        step.lacks_before || (!stat.is_log() && !stat.previous_instant.empty() && step.before.is_empty());
  }
  std::vector<GroupStep> steps;
  steps.reserve(by_group.size());
  for (auto& [group, step] : by_group) steps.push_back(std::move(step));
  return steps;
}

std::shared_ptr<const Snapshot> History::view(std::string_view position, SlicesByPartition slices) const {
  const std::size_t done = commits("", position).size();
  auto view = std::make_shared<Snapshot>(
      Snapshot{latest_->path, latest_->config, latest_->schema, latest_->timeline, latest_->archive, latest_->listing});
  view->as_of = done == 0 ? "0" : newest_instants_[done - 1];
  for (auto& [partition, some] : slices) {
    for (const FileSlice& slice : some) {
      for (const DataFile& log : slice.logs) {
        if (const auto commit = latest_->commits.find(log.instant); commit != latest_->commits.end())
          view->commits.insert(*commit);
      }
    }
    view->partitions[partition].slices = std::move(some);
  }
  return view;
}

bool StoredFiles::has_all(const FileSlice& slice) {
  if (slice.is_empty()) return true;
  const auto [listing, is_new] = listings_.try_emplace(slice.partition);
  if (is_new) listing->second = storage_->list(storage::join_path(path_, slice.partition));
  const auto exists = [&](const DataFile& file) {
    return std::ranges::binary_search(listing->second, file.name, {}, &storage::Entry::name);
  };
  return (!slice.base || exists(*slice.base)) && std::ranges::all_of(slice.logs, exists);
}

bool StoredFiles::has_all(const SlicesByPartition& partitions) {
  return std::ranges::all_of(partitions | std::views::values | std::views::join,
                             [&](const FileSlice& slice) { return has_all(slice); });
}

std::string oldest_whole_snapshot(const History& history, StoredFiles& files) {
  std::string oldest;
  for (const Commit* commit : history.commits(history.horizon(), history.last_position()) | std::views::reverse) {
    oldest = commit->instant.time;
    const auto was_whole = [&](const GroupStep& step) { return !step.lacks_before && files.has_all(step.before); };
    if (!std::ranges::all_of(history.steps(*commit), was_whole)) break;
  }
  return oldest;
}

}  // namespace tarn::timeline
