#include "table/stage.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <ranges>

#include "index/bucket.h"
#include "table/settle.h"
#include "table/write_rules.h"

namespace tarn::table {

void add_counts(const WriteResult& more, WriteResult& counts) {
  counts.inserted += more.inserted;
  counts.updated += more.updated;
  counts.deleted += more.deleted;
  counts.superseded += more.superseded;
  counts.not_found += more.not_found;
  counts.files_written += more.files_written;
  counts.bytes_written += more.bytes_written;
}

Stage::Stage(std::shared_ptr<Env> env, std::shared_ptr<const timeline::Snapshot> snapshot, bool prefixed_keys)
    : env_(std::move(env)),
      snapshot_(std::move(snapshot)),
      prefixed_keys_(prefixed_keys),
      preparer_(std::make_unique<RowPreparer>(snapshot_, prefixed_keys)),
      packer_(std::make_shared<slice::RowPacker>(*snapshot_)),
      buffer_(env_, !snapshot_->config->key_fields.empty()) {}

// A bucket's new rows go to its log, where a repeated key merges anyway.
bool takes_plain_inserts(const timeline::TableConfig& config) {
  return !index::Buckets::of(config) && !needs_settling(config);
}

std::vector<BadRow> Stage::add(const ChangeBatch& batch) {
  if (batch.rows->num_rows() == 0) return {};
  PreparedRows rows =
      preparer_->prepare(batch, batch.operation != Operation::Insert || !takes_plain_inserts(*snapshot_->config));
  if (snapshot_->config->has_global_keys()) {
    rows.partitions = {{{}}, std::vector<std::uint32_t>(rows.rows)};
    rows.everywhere = false;
  }
  const timeline::TableConfig& config = *snapshot_->config;
  if (config.key_fields.empty() || config.has_orc_base() || !takes_plain_inserts(*snapshot_->config) ||
      !rows.deleted.empty()) {
    buffer_.add(rows, {Role::Event, batch.sequence});
  } else {
    const auto has_no_rivals = [&](const std::string& partition) {
      return batch.operation != Operation::Upsert || snapshot_->slices(partition).empty();
    };
    buffer_.add_packing(rows, batch.sequence,
                        {packer_, config.number(timeline::key::kMaxFileSize, kDefaultMaxFileBytes), has_no_rivals});
  }
  return rows.bad_rows();
}

Editor& Stage::editor() {
  const std::scoped_lock lock(mutex_);
  return editor_ ? *editor_ : editor_.emplace(snapshot_, *preparer_, buffer_);
}

void Stage::rebase(std::shared_ptr<const timeline::Snapshot> snapshot, slice::Lineage lineage) {
  buffer_.convert([&](const arrow::ArrayVector& old) {
    arrow::ArrayVector columns = {old[0]};
    for (const auto& field : snapshot->schema->data->fields()) {
      const slice::Source source = slice::find_source(field->name(), snapshot_->schema->data->fields(), lineage);
      columns.push_back(source.index < 0 ? slice::nulls(field->type(), old[0]->length())
                                         : slice::evolve(old[source.index + 1], field->type(), source.lineage));
    }
    return columns;
  });
  snapshot_ = std::move(snapshot);
  preparer_ = std::make_unique<RowPreparer>(snapshot_, prefixed_keys_);
  packer_ = std::make_shared<slice::RowPacker>(*snapshot_);
}

Stage::Summary Stage::summary() const {
  Summary summary{buffer_.rows() > 0, buffer_.has_deletes(), !buffer_.decided().empty()};
  summary.has_puts = std::ranges::any_of(buffer_.decided() | std::views::values | std::views::join,
                                         [](const Run& run) { return run.chunk->kind.role == Role::Put; });
  summary.everywhere = !buffer_.everywhere().empty();
  for (const RunsByPartition* partitions : {&buffer_.events(), &buffer_.decided()}) {
    for (const auto& [path, runs] : *partitions) summary.partitions.insert(path);
  }
  return summary;
}

void Stage::refuse_repeats() const {
  for (const auto& [path, runs] : buffer_.events()) {
    const PartitionChanges changes(runs);
    const auto sorted = slice::sort_by_hash(changes.keys().hashes());
    const auto repeat = std::ranges::adjacent_find(sorted, {}, [](const slice::HashedRow& row) { return row.hash; });
    if (repeat != sorted.end()) refuse_repeated_key(changes.record_key(repeat->row));
  }
}

Stage::Jobs Stage::events_by_partition(const timeline::Snapshot& snapshot) const {
  RunsByPartition by_path = buffer_.events();
  if (!buffer_.everywhere().empty()) {
    for (const auto& [path, partition] : snapshot.partitions) by_path[path];
    for (auto& [path, runs] : by_path)
      runs.insert(runs.end(), buffer_.everywhere().begin(), buffer_.everywhere().end());
  }
  return {by_path.begin(), by_path.end()};
}

void Stage::settle_events(const timeline::Snapshot& snapshot, bool overwrites, Editor& editor, Written& written) const {
  Jobs jobs = events_by_partition(snapshot);
  std::vector<Settlement> settled(jobs.size());
  env_->cpu.for_each(jobs.size(), [&](std::size_t i) {
    settled[i] =
        settle(*env_, snapshot, jobs[i].first, PartitionChanges(std::move(jobs[i].second)), overwrites, editor);
  });
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    add_counts(settled[i].counts, written.counts);
    written.held.merge(settled[i].held);
    written.footprints.push_back(std::move(settled[i].footprint));
    if (settled[i].remembered.size() > 0) written.remembered[jobs[i].first] = std::move(settled[i].remembered);
  }
}

// In a table without a key, edits have stored keys and new rows have none yet, so a partition has a job for each.
Stage::Jobs Stage::plan_jobs(const timeline::Snapshot& snapshot, const ChangeBuffer& settled) const {
  std::map<std::pair<std::string, bool>, std::vector<Run>> jobs;
  const auto add = [&](const auto& by_partition) {
    for (const auto& [path, runs] : by_partition) {
      for (const Run& run : runs) jobs[{path, run.chunk->keys.size() > 0}].push_back(run);
    }
  };
  add(buffer_.decided());
  add(settled.decided());
  if (!needs_settling(*snapshot_->config)) add(events_by_partition(snapshot));
  Jobs list;
  for (auto& [job, runs] : jobs) list.emplace_back(job.first, std::move(runs));
  return list;
}

Stage::Written Stage::write(const std::shared_ptr<const timeline::Snapshot>& snapshot, Output& pending,
                            const WriteOptions& options, const ProgressCallback& progress) {
  Written written;
  ProgressMeter meter(progress, "writing", buffer_.rows());
  // What is settled holds for this snapshot alone, and a transaction without edits may come to another.
  ChangeBuffer settled(env_, true);
  if (needs_settling(*snapshot_->config)) {
    Editor fresh(snapshot, *preparer_, settled);
    settle_events(*snapshot, options.mode == WriteMode::Overwrite, editor_ ? *editor_ : fresh, written);
  }
  Jobs jobs = plan_jobs(*snapshot, settled);
  for (const auto& [path, partition] : snapshot->partitions) {
    if (options.folds_partial_blocks && buffer_.rows() == 0) jobs.emplace_back(path, std::vector<Run>());
  }
  const slice::BaseEncoder encoder(*snapshot, pending.instant());
  const WriteContext context{*env_, *snapshot, pending, encoder, meter, options};
  std::vector<PartitionResult> results(jobs.size());
  env_->cpu.for_each(jobs.size(), [&](std::size_t i) {
    results[i] =
        write_partition(context, jobs[i].first, (options.task << 24) + i, PartitionChanges(std::move(jobs[i].second)));
  });
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    add_counts(results[i].counts, written.counts);
    written.footprints.push_back(std::move(results[i].footprint));
    for (const auto& stat : results[i].stats)
      written.counts.bytes_written += written.stats.emplace_back(stat).size_bytes;
    if (results[i].remembered.size() > 0) written.remembered[jobs[i].first].append(results[i].remembered);
  }
  if (editor_) std::ranges::move(editor_->probed(), std::back_inserter(written.footprints));
  if (!buffer_.everywhere().empty()) {
    written.footprints.push_back(
        {.keys = slice::distinct_hashes(slice::sort_by_hash(PartitionChanges(buffer_.everywhere()).keys().hashes()))});
  }
  // A put claims its key in every partition, if keys are unique across them.
  for (Footprint& footprint : written.footprints) {
    if (snapshot_->config->has_global_keys() && !options.is_blind) footprint.partition.reset();
  }
  written.counts.files_written = std::ssize(written.stats);
  complete_counts(written.counts);
  return written;
}

// So far whole keys were counted. This adds the rows that lost within the write.
void Stage::complete_counts(WriteResult& counts) const {
  const std::int64_t rest =
      std::max<std::int64_t>(0, buffer_.event_count() - counts.inserted - counts.updated - counts.deleted);
  // A delete that names no partition is tried in each, so it is not found only if it deleted nothing anywhere.
  if (!buffer_.everywhere().empty()) counts.not_found = rest - std::min(rest, counts.superseded);
  counts.superseded = rest - counts.not_found;
}

}  // namespace tarn::table
