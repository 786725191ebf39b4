#include "services/damage.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "services/rewriter.h"
#include "table/pending_write.h"
#include "table/window.h"
#include "timeline/history.h"

namespace tarn::services {
namespace {

using timeline::FileSlice;
using timeline::Snapshot;

// Empty if there is none.
std::string problem_of(Env& env, const Snapshot& snapshot, const FileSlice& slice) {
  try {
    read_slice(env, snapshot, slice, [](const table::CopiedRows& /*rows*/) {});
    return "";
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Corrupt && error.kind() != ErrorKind::NotFound) throw;
    return error.what();
  }
}

// A damaged base file gives way to the slice before it, if the cleaner has left that.
void replace_base(Env& env, const timeline::History& history, Damage& damage) {
  const Snapshot& snapshot = *history.latest();
  FileSlice& salvage = damage.salvage;
  const auto commit = snapshot.commits.find(salvage.instant());
  salvage.base.reset();
  damage.is_lossless = false;
  if (commit == snapshot.commits.end()) return;
  FileSlice earlier =
      history.groups().slice_at(salvage.partition, salvage.file_id, history.position_before(*commit->second));
  std::erase_if(earlier.logs,
                [&](const timeline::DataFile& log) { return snapshot.position_of(log.instant) >= commit->first; });
  if (earlier.is_empty() || commit->second->instant.position() <= history.horizon() ||
      !problem_of(env, snapshot, earlier).empty())
    return;
  salvage.base = earlier.base;
  salvage.logs.insert(salvage.logs.begin(), earlier.logs.begin(), earlier.logs.end());
  damage.is_lossless = commit->second->metadata.operation == "COMPACT" && damage.problems.size() == 1;
}

Damage examine(Env& env, const timeline::History& history, const FileSlice& slice, const std::string& problem) {
  const Snapshot& snapshot = *history.latest();
  Damage damage{.salvage = slice};
  const auto is_damaged = [&](const FileSlice& part) {
    std::string own = problem_of(env, snapshot, part);
    return !own.empty() && !damage.problems.emplace_back(std::move(own)).empty();
  };
  const bool has_bad_base = slice.base && is_damaged({slice.partition, slice.file_id, slice.base});
  std::erase_if(damage.salvage.logs, [&](const timeline::DataFile& log) {
    return is_damaged({slice.partition, slice.file_id, std::nullopt, {log}});
  });
  if (has_bad_base) replace_base(env, history, damage);
  if (damage.problems.empty()) damage.problems = {problem};
  return damage;
}

}  // namespace

std::vector<Damage> find_damage(const Job& job, const SnapshotPtr& snapshot) {
  const timeline::History history(snapshot);
  ProgressMeter meter(job.progress, "reading", 0);
  std::vector<Damage> found;
  for (const auto& [path, partition] : snapshot->partitions) {
    for (const FileSlice& slice : partition.slices) {
      const std::string problem = problem_of(job.env(), *snapshot, slice);
      if (!problem.empty()) found.push_back(examine(job.env(), history, slice, problem));
      meter.advance(0, 0);
    }
  }
  return found;
}

Outcome mend_damage(const Job& job, bool accepts_loss) {
  job.snapshot();
  const SnapshotPtr snapshot = job.table->pinned_snapshot();
  std::vector<Damage> found = find_damage(job, snapshot);
  std::erase_if(found, [&](const Damage& damage) { return !accepts_loss && !damage.is_lossless; });
  if (found.empty()) return std::nullopt;
  table::PendingWrite pending(job.table,
                              {"UPSERT", false, [](const timeline::StepContext& /*step*/) { return std::string(); }});
  timeline::CommitMetadata metadata = service_commit(*snapshot, "UPSERT");
  table::Reliance reliance;
  Rewriter rewriter(job, *snapshot, pending, 0);
  for (const Damage& damage : found) {
    metadata.stats.push_back(rewriter.rewrite(damage.salvage));
    reliance.footprints.emplace_back(damage.salvage.partition).rewritten = {damage.salvage.group()};
  }
  table::Window window(job.env(), snapshot, pending.instant(), std::move(reliance));
  pending.commit(metadata, [&](const timeline::Timeline& /*timeline*/) { window.check(*job.table->snapshot()); });
  const std::int64_t lossy = std::ranges::count(found, false, &Damage::is_lossless);
  return ServiceResult{"repair", pending.instant(),
                       fmt::format("rebuilt {}, {} of them without the changes in their damaged files",
                                   counted(std::ssize(found), "file group"), lossy),
                       std::ssize(found), bytes_written(metadata)};
}

}  // namespace tarn::services
