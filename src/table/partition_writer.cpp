#include "table/partition_writer.h"

#include <algorithm>

#include "table/cdc_log.h"
#include "table/group_writer.h"
#include "table/settle.h"

namespace tarn::table {
namespace {

bool has_partial_blocks(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice) {
  const slice::LogBlocks blocks(env, snapshot, slice);
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    if (blocks.is_partial(block)) return true;
  }
  return false;
}

// In one segment, unless sorting that would take much of the memory.
void index_files(const WriteContext& context, const index::KeyIndex& index, std::vector<Written>& written) {
  constexpr std::size_t kMemoryPerKey = 512;
  index::SourceKeys batch;
  const auto flush = [&] {
    if (!batch.sources.empty()) context.pending.add_segment(index.encode(std::exchange(batch, {})));
  };
  const std::size_t most = context.env.memory_bytes / kMemoryPerKey;
  for (Written& some : written) {
    const bool moves = batch.sources.empty() && some.keys.size() <= most;
    std::size_t start = 0;
    for (const auto& stat : some.stats) {
      const auto rows = static_cast<std::size_t>(stat.rows + (stat.is_log() ? stat.deletes : 0));
      if (batch.keys.size() + rows > most) flush();
      batch.sources.push_back({stat.name, rows});
      if (!moves) batch.keys.append(some.keys, std::exchange(start, start + rows), rows);
    }
    if (moves) batch.keys = std::move(some.keys);
    some.keys = {};
  }
  flush();
}

}  // namespace

PartitionResult write_partition(const WriteContext& context, const std::string& partition, std::size_t number,
                                const PartitionChanges& changes) {
  const timeline::Snapshot& snapshot = context.snapshot;
  const timeline::TableConfig& config = *snapshot.config;
  const bool overwrites = context.options.mode == WriteMode::Overwrite;
  const bool has_key = changes.keys().size() > 0;
  const auto slices = overwrites ? std::span<const timeline::FileSlice>() : snapshot.slices(partition);
  index::KeyIndex index(context.env, snapshot, partition);
  std::optional<index::DeleteLedger> ledger;
  if (remembers_deletes(config)) ledger.emplace(context.env, snapshot, partition);
  const bool compacting =
      std::ranges::count(snapshot.timeline->instants(), "compaction", &timeline::Instant::action) > 0;
  // Before images and partial blocks depend on the row that was there, and so do rows that were settled.
  const bool shares_keys = context.options.is_blind && config.version >= 8 && !needs_settling(config) &&
                           cdc_mode(config) == CdcMode::Off && !config.flag(timeline::key::kPartialBlocks, false);
  const PlanInput input{config,     slices,     changes,    index, ledger ? &*ledger : nullptr,
                        overwrites, compacting, shares_keys};
  WritePlan plan = has_key && context.options.mode != WriteMode::Append ? plan_changes(input) : plan_inserts(input);

  for (std::uint32_t i = 0; i < slices.size() && context.options.folds_partial_blocks; ++i) {
    if (has_partial_blocks(context.env, snapshot, slices[i])) plan.groups[i].rewrite = true;
  }

  const GroupWriter writer(context, partition, number, changes);
  std::vector<std::function<Written()>> jobs;
  if (!plan.new_rows.empty()) jobs.emplace_back([&] { return writer.create(plan.new_rows, ""); });
  const std::string generation = overwrites ? context.pending.instant() : snapshot.bucket_generation(partition);
  for (const auto& [bucket, rows] : plan.new_buckets) {
    jobs.emplace_back([&] { return writer.create(rows, index::Buckets::file_id(bucket, generation)); });
  }
  for (const auto& [slice, change] : plan.groups) {
    jobs.emplace_back([&] {
      const auto find_in_base = [&](auto hashes) { return index.find_in_base(slice, hashes); };
      return change.rewrite ? writer.rewrite(slice, change, find_in_base)
                            : writer.append_log(slice, change, find_in_base);
    });
  }
  std::vector<Written> written(jobs.size());
  context.env.cpu.for_each(jobs.size(), [&](std::size_t i) { written[i] = jobs[i](); });

  plan.sorted = Pooled<slice::HashedRow>();
  if (has_key) index_files(context, index, written);
  PartitionResult result{.counts = plan.counts};
  if (ledger) result.remembered = std::move(plan.remembered);
  Footprint& footprint = result.footprint = std::move(plan.footprint);
  footprint.partition = partition;
  put_by(footprint.keys);
  footprint.shared.put_by();
  put_by(footprint.shared_in);
  for (const auto& [bucket, rows] : plan.new_buckets)
    footprint.rewritten.emplace(partition, index::Buckets::file_id(bucket, generation));
  for (const auto& [slice, change] : plan.groups) {
    (change.rewrite ? footprint.rewritten : footprint.read).emplace(partition, slices[slice].file_id);
    footprint.logged[slice] = slices[slice].file_id;
  }
  for (const Written& some : written) result.stats.insert(result.stats.end(), some.stats.begin(), some.stats.end());
  return result;
}

}  // namespace tarn::table
