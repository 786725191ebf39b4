#include "spread/spread_stage.h"

#include <algorithm>

#include "base/error.h"
#include "index/bucket.h"
#include "services/upkeep.h"
#include "table/settings.h"
#include "table/write_rules.h"

namespace tarn::spread {
namespace {

using table::WriteMode;
using timeline::Snapshot;

// A scope that is parted gets more and smaller files, so a small one is not, even if workers then stand idle.
constexpr std::int64_t kLeastPartedBytes = 256 << 20;
constexpr std::int64_t kMostTaskBytes = std::int64_t{1} << 30;

std::shared_ptr<const Snapshot> writable(table::Table& table) {
  auto snapshot = table.snapshot();
  table::check_writable(*snapshot);
  return snapshot;
}

std::vector<std::span<const Piece>> in_runs(std::span<const Piece> pieces, std::int64_t most_bytes) {
  std::vector<std::span<const Piece>> runs;
  while (!pieces.empty()) {
    std::size_t count = 0;
    for (std::int64_t bytes = 0; count < pieces.size() && bytes < most_bytes;) bytes += pieces[count++].memory_bytes;
    runs.push_back(pieces.first(count));
    pieces = pieces.subspan(count);
  }
  return runs;
}

// With buckets, a key's hash tells its group.
std::vector<timeline::FileSlice> searched_groups(const Snapshot& snapshot, const std::string& scope) {
  std::vector<timeline::FileSlice> groups;
  if (index::Buckets::of(*snapshot.config)) return groups;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (scope == path || scope == kWholeTable)
      groups.insert(groups.end(), partition.slices.begin(), partition.slices.end());
  }
  return groups;
}

// What a task must rewrite weighs as its rows do.
std::int64_t rewritten_bytes(const Snapshot& snapshot, const timeline::FileSlice& slice) {
  return snapshot.config->type == TableType::CopyOnWrite ? 4 * slice.base_bytes() : 0;
}

// Neighbours share a task, so that a partition gets few new files.
std::vector<Pieces> pack(const Snapshot& snapshot, const std::map<std::string, Lanes>& scopes,
                         const std::map<std::string, std::int64_t>& weights, std::int64_t most_bytes) {
  std::map<std::string, std::int64_t> of_group;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (!scopes.contains(path) && !scopes.contains(kWholeTable)) continue;
    for (const timeline::FileSlice& slice : partition.slices)
      of_group[storage::join_path(path, slice.file_id)] = rewritten_bytes(snapshot, slice);
  }
  std::vector<Pieces> tasks;
  std::int64_t bytes = 0;
  for (const auto& [scope, lanes] : scopes) {
    for (const auto& [lane, pieces] : lanes) {
      const std::int64_t weight = lane.empty() ? weights.at(scope) : memory_bytes(pieces) + of_group[lane];
      if (tasks.empty() || bytes + (weight / 2) > most_bytes) {
        tasks.emplace_back();
        bytes = 0;
      }
      tasks.back().insert(tasks.back().end(), pieces.begin(), pieces.end());
      bytes += weight;
    }
  }
  return tasks;
}

// The partitions with a group that two tasks wrote, as they do for a key that two groups hold.
std::set<std::string> collisions(const std::vector<timeline::WriteStat>& stats) {
  std::set<timeline::GroupId> groups;
  std::set<std::string> partitions;
  for (const timeline::WriteStat& stat : stats) {
    if (!groups.emplace(stat.partition, stat.file_id).second) partitions.insert(stat.partition);
  }
  return partitions;
}

}  // namespace

SpreadStage::SpreadStage(std::shared_ptr<table::Table> table, Operation operation)
    : table_(std::move(table)),
      first_(writable(*table_)),
      inbox_(table_->env(), table::inboxes_of(table_->path())),
      ticket_{table_->path(), inbox_.folder(), operation, first_->schema->fingerprint,
              table::learn_key_spelling(*table_->env(), *first_)} {}

void SpreadStage::add(const Receipt& receipt) {
  append(sent_.scopes, receipt.scopes);
  sent_.has_deletes = sent_.has_deletes || receipt.has_deletes;
  if (sent_.scopes.size() > 1 && sent_.scopes.contains(kWholeTable))
    fail(ErrorKind::Invalid, "either all the keys to delete have their partition columns, or none has");
}

table::Stage::Summary SpreadStage::summary() const {
  table::Stage::Summary summary{.has_deletes = sent_.has_deletes, .everywhere = sent_.scopes.contains(kWholeTable)};
  for (const auto& [scope, pieces] : sent_.scopes) {
    summary.has_rows = true;
    if (scope != kWholeTable) summary.partitions.insert(scope);
  }
  return summary;
}

WriteResult SpreadStage::commit(const Cluster& cluster, const ProgressCallback& progress,
                                const std::function<void(table::Transaction&)>& prepare) {
  if (!cluster.run || cluster.workers < 1 || cluster.task_bytes < 0)
    fail(ErrorKind::Invalid, "a cluster needs a way to run tasks, and at least one worker");
  cluster_ = &cluster;
  table::Transaction transaction(table_, {.distant = this, .distant_operation = ticket_.operation});
  prepare(transaction);
  WriteResult result = transaction.commit(progress);
  services::Job job{.table = table_, .progress = progress, .partitions = std::set<std::string>(), .cluster = &cluster};
  if (!result.instant.empty()) result.upkeep_problem = services::keep_up(job, result.instant);
  return result;
}

std::int64_t SpreadStage::weight_of(const Snapshot& snapshot, const std::string& scope) const {
  std::int64_t bytes = memory_bytes(sent_.scopes.at(scope));
  for (const timeline::FileSlice& slice : snapshot.slices(scope)) bytes += rewritten_bytes(snapshot, slice);
  return bytes;
}

// A scope that stays whole has one lane, without a name.
std::map<std::string, Lanes> SpreadStage::part_scopes(const Snapshot& snapshot, WriteMode mode,
                                                      std::int64_t most_bytes) {
  std::map<std::string, Lanes> scopes;
  std::vector<Json> tasks;
  for (const auto& [scope, pieces] : sent_.scopes) {
    // A delete that names no partition may meet its key in each.
    const bool is_scattered = scope == kWholeTable && !snapshot.config->has_global_keys();
    if (weight_of(snapshot, scope) <= most_bytes || whole_.contains(scope) || is_scattered) {
      scopes[scope][""] = pieces;
      continue;
    }
    const auto runs = in_runs(pieces, most_bytes);
    const auto groups =
        mode == WriteMode::Merge ? searched_groups(snapshot, scope) : std::vector<timeline::FileSlice>();
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (mode == WriteMode::Append || snapshot.config->key_fields.empty()) {
        scopes[scope][fmt::format("/{:09}", i)].assign(runs[i].begin(), runs[i].end());
      } else {
        const std::int64_t ways = (memory_bytes(pieces) / most_bytes) + 1;
        tasks.push_back(routing_task(ticket_, scope, runs[i], ways, groups));
      }
    }
  }
  table::run_tasks(*cluster_, std::move(tasks),
                   [&](const Json& result) { append(scopes[result.at("scope")], result.at("lanes")); });
  return scopes;
}

table::Stage::Written SpreadStage::write(const Snapshot& snapshot, table::PendingWrite& pending,
                                         const table::WriteOptions& options) {
  if (snapshot.schema->fingerprint != ticket_.fingerprint || !table::has_same_layout(*first_->config, *snapshot.config))
    fail(ErrorKind::Conflict, "{}: its columns or properties changed during the write; nothing was written",
         ticket_.path);
  std::map<std::string, std::int64_t> weights;
  std::int64_t share_bytes = 1;
  for (const auto& [scope, pieces] : sent_.scopes)
    share_bytes += (weights[scope] = weight_of(snapshot, scope)) / cluster_->workers;
  const std::int64_t chosen_bytes = cluster_->task_bytes;
  const std::int64_t parted_bytes =
      chosen_bytes > 0 ? chosen_bytes : std::clamp(share_bytes, kLeastPartedBytes, kMostTaskBytes);
  const std::int64_t task_bytes = chosen_bytes > 0 ? chosen_bytes : std::min(share_bytes, kMostTaskBytes);
  while (true) {
    std::vector<Json> tasks;
    for (const Pieces& pieces : pack(snapshot, part_scopes(snapshot, options.mode, parted_bytes), weights, task_bytes))
      tasks.push_back(writing_task(ticket_, pending.ticket(), pieces, options, tasks.size() + 1));
    table::Stage::Written written;
    std::vector<table::StagedFiles> files;
    table::run_tasks(*cluster_, std::move(tasks),
                     [&](const Json& result) { files.push_back(add_result(result, written)); });
    const std::set<std::string> collided = collisions(written.stats);
    if (collided.empty()) {
      pending.take(std::move(files));
      return written;
    }
    const std::size_t before = whole_.size();
    whole_.insert(collided.begin(), collided.end());
    whole_.insert(kWholeTable);
    if (whole_.size() == before) fail(ErrorKind::Internal, "{}: two tasks wrote one file group", ticket_.path);
  }
}

}  // namespace tarn::spread
