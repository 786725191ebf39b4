#include "services/clustering.h"

#include <arrow/array.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "base/error.h"
#include "index/bucket.h"
#include "services/distant_rewrite.h"
#include "services/foreign_deletes.h"
#include "services/held_rows.h"
#include "services/rewriter.h"
#include "table/turn.h"
#include "table/window.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using timeline::FileSlice;
using timeline::Snapshot;
using timeline::WriteStat;
using Batches = std::vector<Batch>;

// Files merge eight at a time, so a row is rewritten once for each eightfold growth of its file.
constexpr std::size_t kMergeWidth = 8;
int tier_of(std::int64_t bytes) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes) >> 14) + 2) / 3;
}

// A sort holds 8 bytes in memory for each row of its batch.
constexpr std::int64_t kMaxSortedBytes = std::int64_t{2} << 30;

// Logs are mostly updates, which add nothing.
std::int64_t size_of(const FileSlice& slice) { return slice.base ? slice.base_bytes() : slice.log_bytes(); }

// Of files below 1 MB.
constexpr int kLastQuickTier = 2;
constexpr std::int64_t kSettledMs = 10'000;

// The slices that this part of a writer's upkeep may merge.
Batch within_pace(const Job& job, const Snapshot& snapshot, Batch slices) {
  if (job.pace == Pace::Whole) return slices;
  std::erase_if(slices, [&](const FileSlice& slice) {
    return (tier_of(size_of(slice)) <= kLastQuickTier) != (job.pace == Pace::Quick);
  });
  if (job.pace == Pace::Quick) return slices;
  const std::string recent = time_ago(job.env(), snapshot, kSettledMs);
  const auto is_changing = [&](const FileSlice& slice) {
    return !slice.logs.empty() && slice.logs.back().instant > recent;
  };
  // Where updates fall everywhere, no group ever settles, and the writer has to wait for a merge.
  if (std::ranges::count_if(slices, is_changing) < static_cast<std::ptrdiff_t>(kMergeWidth))
    std::erase_if(slices, is_changing);
  return slices;
}

Batch choose(const std::vector<FileSlice>& slices, const table::UpkeepSettings& settings, Reach reach) {
  Batch oversize;
  std::map<int, Batch> tiers;
  for (const FileSlice& slice : slices) {
    if (size_of(slice) < settings.small_file_bytes)
      tiers[reach == Reach::All ? 0 : tier_of(size_of(slice))].push_back(slice);
    if (size_of(slice) > settings.max_file_bytes * (reach == Reach::All ? 11 : 20) / 10) oversize.push_back(slice);
  }
  Batch chosen = std::move(oversize);
  for (const auto& [tier, some] : tiers) {
    std::int64_t bytes = 0;
    for (const FileSlice& slice : some) bytes += size_of(slice);
    const bool is_ripe = reach == Reach::All ? some.size() + chosen.size() > 1
                                             : some.size() >= kMergeWidth || bytes >= settings.max_file_bytes;
    if (is_ripe) chosen.insert(chosen.end(), some.begin(), some.end());
  }
  // Oldest first, so that rows stay in the order of their arrival.
  std::ranges::stable_sort(chosen, {}, &FileSlice::instant);
  return chosen;
}

struct Replacement {
  std::string operation;
  std::function<Batches(const Snapshot&)> choose;
  std::function<std::vector<WriteStat>(Rewriter&, const Snapshot&, const Batch&, const std::string& instant)> write;
  Properties settings;  // They change with the commit, which then needs the whole table.
};

ServiceResult describe(const Job& job, const Batches& batches) {
  std::int64_t groups = 0;
  std::int64_t bytes = 0;
  std::set<std::string> partitions;
  for (const Batch& batch : batches) {
    groups += std::ssize(batch);
    bytes += total_bytes(batch);
    partitions.insert(batch[0].partition);
  }
  return {"clustering", "",
          fmt::format("{} {} in {} ({})", job.verb("rewrote", "rewrite"), counted(groups, "file group"),
                      counted(std::ssize(partitions), "partition"), size_text(bytes)),
          groups};
}

ServiceResult attempt(const Job& job, const Replacement& how, table::Turn& turn) {
  SnapshotPtr snapshot;
  Batches batches;
  const auto plan = [&, count_round = turn.round_counter()](const timeline::StepContext& /*step*/) {
    count_round();
    snapshot = job.table->snapshot();
    batches = how.choose(*snapshot);
    if (!how.settings.empty()) return std::string();
    if (batches.empty()) throw LostRace(snapshot->path + ": another clustering has taken the same files");
    return timeline::format_clustering_plan(*snapshot, batches, job.settings(*snapshot).sort_columns);
  };
  table::PendingWrite pending(job.table, {how.operation, true, plan});
  timeline::CommitMetadata metadata = service_commit(*snapshot, how.operation);
  table::Reliance reliance{.needs_whole_table = !how.settings.empty(), .is_service = true};
  std::int64_t rows = 0;
  for (const Batch& batch : batches) {
    table::Footprint& footprint = reliance.footprints.emplace_back(batch[0].partition);
    for (const FileSlice& slice : batch) {
      footprint.rewritten.insert(slice.group());
      metadata.replaced[slice.partition].push_back(slice.file_id);
    }
    rows += estimated_rows(batch);
  }
  table::Window window(job.env(), snapshot, pending.instant(), std::move(reliance));
  try {
    if (job.cluster != nullptr && how.settings.empty()) {
      metadata.stats = rewrite_on_cluster(job, pending, batches, /*merges=*/true);
    } else {
      Rewriter rewriter(job, *snapshot, pending, rows);
      std::vector<std::vector<WriteStat>> stats(batches.size());
      job.env().cpu.for_each(batches.size(), [&](std::size_t i) {
        stats[i] = how.write(rewriter, *snapshot, batches[i], pending.instant());
      });
      for (const auto& some : stats) metadata.stats.insert(metadata.stats.end(), some.begin(), some.end());
    }
    Batch retired;
    for (const Batch& batch : batches) retired.insert(retired.end(), batch.begin(), batch.end());
    remember_foreign_deletes(job.env(), *snapshot, retired, pending);
    window.check(*job.table->snapshot());
    const auto count_round = turn.round_counter();
    const auto check = [&](const timeline::Timeline& timeline) {
      count_round();
      if (!window.has_checked(timeline)) window.check(*job.table->snapshot());
      // Hudi's writer would fail at its own commit, and not try again.
      if (snapshot->config->is_shared() && foreign_write(job.storage(), *job.table->snapshot()) != nullptr)
        throw LostRace(snapshot->path + ": another engine has begun to write it");
    };
    pending.commit(metadata, check, how.settings);
  } catch (const LostRace&) {
    pending.give_up();
    throw;
  }
  ServiceResult result = describe(job, batches);
  result.instant = pending.instant();
  result.summary += " into " + counted(std::ssize(metadata.stats), "file");
  result.bytes_written = bytes_written(metadata);
  return result;
}

Outcome replace_groups(const Job& job, const Replacement& how) {
  constexpr int kMaxLosses = 10;
  table::Turn turn(job.table->env(), job.table->path());
  while (true) {
    const SnapshotPtr snapshot = job.snapshot();
    const Batches batches = how.choose(*snapshot);
    if (batches.empty() && how.settings.empty()) return std::nullopt;
    if (job.dry_run) return describe(job, batches);
    for (const Batch& batch : batches) turn.widen(table::Turn::scope_of(batch[0].partition));
    if (!how.settings.empty()) turn.widen(table::Turn::kWholeTable);
    turn.wait(job.progress);
    try {
      return attempt(job, how, turn);
    } catch (const LostRace&) {
      if (turn.losses() == kMaxLosses) throw;
    }
    turn.lose();
  }
}

std::vector<slice::FieldRef> sort_fields(const Job& job, const Snapshot& snapshot) {
  auto fields = slice::find_fields(*snapshot.schema->full, job.settings(snapshot).sort_columns, "sort");
  for (const slice::FieldRef& field : fields) {
    if (arrow::is_nested(field.type->id()) || field.column == timeline::kPartitionPath ||
        field.column == timeline::kFileName)
      fail(ErrorKind::Invalid, "rows cannot be sorted by {}", field.name);
  }
  return fields;
}

}  // namespace

void add_in_pieces(const Batch& slices, std::int64_t max_bytes, Batches& batches) {
  std::int64_t bytes = max_bytes;
  for (const FileSlice& slice : slices) {
    if (bytes >= max_bytes) {
      batches.emplace_back();
      bytes = 0;
    }
    batches.back().push_back(slice);
    bytes += size_of(slice);
  }
}

std::vector<WriteStat> merge_batch(const Job& job, Rewriter& rewriter, const Snapshot& snapshot, const Batch& batch) {
  const auto fields = sort_fields(job, snapshot);
  return rewriter.write(batch[0].partition, "", [&](const RowSink& sink) {
    HeldRows held(job.env(), snapshot);
    const RowSink hold = [&](table::CopiedRows rows) { held.add(std::move(rows)); };
    for (const FileSlice& slice : batch) read_slice(job.env(), snapshot, slice, fields.empty() ? sink : hold);
    held.gather(held.sorted_by(fields), sink);
  });
}

Batches batches_to_cluster(const Job& job, const Snapshot& snapshot, Reach reach, bool resorts) {
  if (index::Buckets::of(*snapshot.config)) return {};
  const table::UpkeepSettings settings = job.settings(snapshot);
  std::optional<std::set<timeline::GroupId>> busy;
  Batches batches;
  std::int64_t bytes = 0;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (!job.covers(path) || (reach == Reach::Inline && bytes > kMaxInlineBytes)) continue;
    if (!resorts && choose(within_pace(job, snapshot, sized_slices(job, snapshot, path)), settings, reach).empty())
      continue;
    if (!busy) busy = busy_groups(job.storage(), snapshot);
    const Batch free = within_pace(job, snapshot, sized_slices(job, snapshot, path, *busy));
    const Batch chosen = resorts ? free : choose(free, settings, reach);
    const std::size_t before = batches.size();
    const std::int64_t unsorted_bytes =
        reach == Reach::Inline ? kMaxInlineBytes : std::numeric_limits<std::int64_t>::max();
    const bool is_bounded = !settings.sort_columns.empty() || job.cluster != nullptr;
    add_in_pieces(chosen, !is_bounded || reach == Reach::Inline ? unsorted_bytes : kMaxSortedBytes, batches);
    if (reach == Reach::Inline) batches.resize(std::min(batches.size(), before + 1));
    bytes += total_bytes(chosen);
  }
  return batches.empty() || foreign_write(job.storage(), snapshot) == nullptr ? batches : Batches();
}

Outcome cluster(const Job& job, Reach reach, bool resorts) {
  const auto choose = [&](const Snapshot& snapshot) {
    Batches batches = batches_to_cluster(job, snapshot, reach, resorts);
    if (!batches.empty() || resorts) sort_fields(job, snapshot);
    return batches;
  };
  const auto write = [&](Rewriter& rewriter, const Snapshot& snapshot, const Batch& batch,
                         const std::string& /*instant*/) { return merge_batch(job, rewriter, snapshot, batch); };
  return replace_groups(job, {"CLUSTER", choose, write});
}

Outcome rescale_buckets(const Job& job, std::int64_t count) {
  const Properties settings = {{timeline::key::kBucketCount, std::to_string(count)}};
  const SnapshotPtr first = job.snapshot();
  if (!index::Buckets::of(*first->config)) fail(ErrorKind::Invalid, "{} has no bucket index", first->path);
  if (first->config->number(timeline::key::kBucketCount, 0) == count) return std::nullopt;
  refuse_shared(*first, "a rescale");
  Properties properties = settings;
  properties.insert(first->config->properties.begin(), first->config->properties.end());
  const auto buckets = index::Buckets::of(timeline::TableConfig(properties));

  const auto choose = [&](const Snapshot& snapshot) {
    if (std::ranges::count(snapshot.timeline->instants(), "savepoint", &timeline::Instant::action) > 0)
      fail(ErrorKind::Invalid, "{} has savepoints, whose files are in the old buckets; delete them first",
           snapshot.path);
    if (const timeline::Instant* other = foreign_write(job.storage(), snapshot))
      fail(ErrorKind::Conflict, "{}: another engine's write {} is pending; see tarn doctor", snapshot.path,
           other->time);
    Batches batches;
    for (const auto& [path, partition] : snapshot.partitions) {
      if (!partition.slices.empty()) batches.push_back(sized_slices(job, snapshot, path));
    }
    return batches;
  };
  const auto write = [&](Rewriter& rewriter, const Snapshot& snapshot, const Batch& batch, const std::string& instant) {
    HeldRows held(job.env(), snapshot);
    std::map<int, std::vector<std::uint64_t>> by_bucket;
    const auto hold = [&](table::CopiedRows rows) {
      std::uint64_t row = held.size();
      const auto keys = slice::key_text(rows.columns[timeline::kRecordKey]);
      for (const auto key : *keys) by_bucket[buckets.value().bucket_of_key(key.value_or(""))].push_back(row++);
      held.add(std::move(rows));
    };
    for (const FileSlice& slice : batch) read_slice(job.env(), snapshot, slice, hold);
    std::vector<WriteStat> stats;
    for (const auto& [bucket, rows] : by_bucket) {
      const auto feed = [&](const RowSink& sink) { held.gather(rows, sink); };
      stats.push_back(rewriter.write(batch[0].partition, index::Buckets::file_id(bucket, instant), feed).at(0));
    }
    return stats;
  };
  return replace_groups(job, {"BUCKET_RESCALE", choose, write, settings});
}

}  // namespace tarn::services
