#include "services/compaction.h"

#include <algorithm>

#include "base/error.h"
#include "services/clustering.h"
#include "services/distant_rewrite.h"
#include "services/foreign_deletes.h"
#include "services/rewriter.h"
#include "table/heartbeat.h"
#include "table/turn.h"
#include "tarn/cluster.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using timeline::FileSlice;
using timeline::Instant;
using timeline::Snapshot;

// The bytes that a scan reads in the time that it takes to open one more log.
std::int64_t opening_bytes(const Job& job) { return storage::is_remote_path(job.table->path()) ? 1 << 20 : 256 << 10; }

// What a slice's logs cost its readers, over what it costs to rewrite.
double benefit(const Job& job, const FileSlice& slice) {
  return static_cast<double>(slice.log_bytes() + (std::ssize(slice.logs) * opening_bytes(job))) /
         static_cast<double>(slice.base_bytes() + 1);
}

bool is_due(const Job& job, const FileSlice& slice, const table::UpkeepSettings& settings) {
  constexpr std::size_t kFewLogs = 10;
  constexpr std::int64_t kFewBytes = 32 << 20;
  if (settings.compaction_logs) return std::ssize(slice.logs) >= *settings.compaction_logs;
  return benefit(job, slice) >= 1 && (slice.logs.size() >= kFewLogs || slice.log_bytes() >= kFewBytes);
}

// What the plan's groups held as it began. One that has been rewritten or replaced since needs nothing.
std::vector<FileSlice> planned_slices(const Job& job, const Snapshot& snapshot, const Instant& plan) {
  const auto groups = timeline::planned_groups(job.storage(), snapshot, plan);
  std::vector<FileSlice> slices;
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const FileSlice& slice : partition.slices) {
      if (!groups.contains(slice.group()) || (slice.base && slice.base->instant >= plan.time)) continue;
      std::erase_if(slices.emplace_back(slice).logs,
                    [&](const timeline::DataFile& log) { return snapshot.position_of(log.instant) >= plan.time; });
    }
  }
  return slices;
}

ServiceResult describe(const Job& job, const std::vector<FileSlice>& slices, const std::string& instant,
                       const std::string& verb) {
  std::int64_t logs = 0;
  for (const FileSlice& slice : slices) logs += std::ssize(slice.logs);
  return {"compaction", job.dry_run ? "" : instant,
          fmt::format("{} {} of {} ({})", verb, counted(logs, "log"), counted(std::ssize(slices), "file group"),
                      size_text(total_bytes(slices))),
          std::ssize(slices)};
}

ServiceResult attempt(const Job& job, const std::string& instant, table::Turn& turn) {
  table::PendingWrite pending(job.table, {.planned = instant, .is_upgrade = job.is_upgrade});
  const Snapshot& snapshot = pending.snapshot();
  const std::vector<FileSlice> slices = planned_slices(job, snapshot, {.time = instant, .action = "compaction"});
  timeline::CommitMetadata metadata = service_commit(snapshot, "COMPACT");
  if (job.cluster != nullptr) {
    // Spark takes some time to start a task, so small groups share one.
    constexpr std::int64_t kTaskBytes = 64 << 20;
    std::vector<Batch> batches;
    add_in_pieces(slices, std::min(kTaskBytes, (total_bytes(slices) / (2L * job.cluster->workers)) + 1), batches);
    metadata.stats = rewrite_on_cluster(job, pending, batches, /*merges=*/false);
  } else {
    metadata.stats.resize(slices.size());
    Rewriter rewriter(job, snapshot, pending, estimated_rows(slices));
    job.env().cpu.for_each(slices.size(), [&](std::size_t i) { metadata.stats[i] = rewriter.rewrite(slices[i]); });
  }
  remember_foreign_deletes(job.env(), snapshot, slices, pending);
  const auto count_round = turn.round_counter();
  pending.commit(metadata, [&](const timeline::Timeline& /*timeline*/) {
    count_round();
    if (job.table->snapshot()->schema->fingerprint != snapshot.schema->fingerprint)
      throw LostRace(fmt::format("{}: its columns changed during the compaction {}", snapshot.path, instant));
  });
  ServiceResult result = describe(job, slices, instant, "compacted");
  result.bytes_written = bytes_written(metadata);
  return result;
}

}  // namespace

std::vector<FileSlice> slices_to_compact(const Job& job, const Snapshot& snapshot, Reach reach) {
  const table::UpkeepSettings settings = job.settings(snapshot);
  std::vector<FileSlice> slices;
  for (const auto& [path, partition] : snapshot.partitions) {
    const auto is_wanted = [&](const FileSlice& slice) {
      return !slice.logs.empty() && (reach == Reach::All || is_due(job, slice, settings));
    };
    if (!job.covers(path) || std::ranges::none_of(partition.slices, is_wanted)) continue;
    std::ranges::copy_if(sized_slices(job, snapshot, path), std::back_inserter(slices), is_wanted);
  }
  // In version 6 a write that is under way has named its logs after the old slices.
  if (slices.empty() || (snapshot.config->version < 8 && foreign_write(job.storage(), snapshot) != nullptr)) return {};
  const auto busy = busy_groups(job.storage(), snapshot);
  std::erase_if(slices, [&](const FileSlice& slice) { return busy.contains(slice.group()); });
  std::ranges::stable_sort(slices, std::greater<>(), [&](const FileSlice& slice) { return benefit(job, slice); });
  std::int64_t bytes = 0;
  const auto is_too_much = [&](const FileSlice& slice) {
    return std::exchange(bytes, bytes + total_bytes({slice})) > kMaxInlineBytes;
  };
  if (reach == Reach::Inline) slices.erase(std::ranges::find_if(slices, is_too_much), slices.end());
  return slices;
}

Outcome schedule_compaction(const Job& job, Reach reach, bool runs_next) {
  std::vector<FileSlice> slices = slices_to_compact(job, *job.snapshot(), reach);
  std::string instant;
  if (!slices.empty() && !job.dry_run) {
    job.storage().make_directories(storage::parent_path(table::heartbeat_path(job.table->path(), "")));
    job.step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
      slices = slices_to_compact(job, *job.table->snapshot(), reach);
      if (slices.empty()) return {};
      instant = step.time;
      if (runs_next) job.storage().touch(table::heartbeat_path(job.table->path(), instant));
      return {step.file({.time = instant, .action = "compaction"}, timeline::State::Requested,
                        timeline::format_compaction_plan(slices))};
    });
  }
  if (slices.empty()) return std::nullopt;
  return describe(job, slices, instant, job.verb("planned to compact", "compact"));
}

Outcome run_compaction(const Job& job, const std::string& instant) {
  constexpr int kMaxLosses = 5;
  table::Turn turn(job.table->env(), job.table->path());
  turn.widen(table::Turn::kWholeTable);
  while (true) {
    const SnapshotPtr snapshot = job.snapshot();
    const Instant* plan = snapshot->timeline->find(instant);
    if (plan == nullptr || plan->action != "compaction") return std::nullopt;
    if (job.dry_run) return describe(job, planned_slices(job, *snapshot, *plan), instant, "would finish compacting");
    try {
      return attempt(job, instant, turn);
    } catch (const LostRace&) {
      if (turn.losses() == kMaxLosses) throw;
    }
    turn.lose();
  }
}

std::vector<ServiceResult> compact(const Job& job, Reach reach) {
  std::vector<ServiceResult> results;
  const auto add = [&](const Outcome& outcome) {
    if (outcome) results.push_back(*outcome);
  };
  const SnapshotPtr snapshot = job.snapshot();
  for (const Instant& instant : snapshot->timeline->instants()) {
    if (instant.action == "compaction" && (reach == Reach::All || !table::is_alive(job.env(), *snapshot, instant)))
      add(run_compaction(job, instant.time));
  }
  if (results.empty() && slices_to_compact(job, *snapshot, reach).empty()) return results;
  const Outcome planned = schedule_compaction(job, reach, /*runs_next=*/true);
  add(planned && !job.dry_run ? run_compaction(job, planned->instant) : planned);
  return results;
}

}  // namespace tarn::services
