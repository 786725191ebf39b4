#include "services/expiry.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "slice/slice_reader.h"
#include "table/transaction.h"
#include "timeline/history.h"

namespace tarn::services {
namespace {

using timeline::FileSlice;
using timeline::Snapshot;

// A service's file is as old as its newest row, so that upkeep does not keep a partition alive.
bool was_written_since(Env& env, const Snapshot& snapshot, const FileSlice& slice, const std::string& since) {
  const auto is_recent = [&](const timeline::DataFile& log) { return log.instant >= since; };
  if (std::ranges::any_of(slice.logs, is_recent)) return true;
  const bool has_old_logs = snapshot.config->version < 8 && !slice.logs.empty();
  if (!has_old_logs && slice.instant() < since) return false;
  const auto commit = snapshot.commits.find(slice.instant());
  if (slice.instant() >= since && commit != snapshot.commits.end() && !timeline::is_service(*commit->second))
    return true;
  const slice::SliceReader reader(env, snapshot, slice, {});
  for (int part = 0; part < reader.part_count(); ++part) {
    const auto times = slice::key_text(reader.read(part, {timeline::kCommitTime})->column(0));
    if (std::any_of(times->begin(), times->end(), [&](const auto& time) { return time >= since; })) return true;
  }
  return false;
}

}  // namespace

Outcome expire_partitions(const Job& job, std::vector<std::string>* expired) {
  constexpr std::int64_t kDayMs = 86'400'000;
  const auto days = job.settings(*job.snapshot()).partition_days;
  if (!days) return std::nullopt;
  const auto turn = std::make_shared<table::Turn>(job.table->env(), job.table->path());
  while (true) {
    const SnapshotPtr snapshot = job.table->pinned_snapshot();
    if (snapshot->config->partition_fields.empty())
      fail(ErrorKind::Invalid, "{} has no partitions to expire", snapshot->path);
    const std::string since = time_ago(job.env(), *snapshot, *days * kDayMs);
    std::vector<std::string> paths;
    for (const auto& [path, partition] : snapshot->partitions) {
      const auto is_recent = [&](const FileSlice& slice) {
        return was_written_since(job.env(), *snapshot, slice, since);
      };
      if (!partition.slices.empty() && job.covers(path) &&
          std::none_of(partition.slices.rbegin(), partition.slices.rend(), is_recent))
        paths.push_back(path);
    }
    if (expired != nullptr) *expired = paths;
    if (paths.empty()) return std::nullopt;
    ServiceResult result{"expiry", "",
                         fmt::format("{} {}: {}", job.verb("dropped", "drop"), counted(std::ssize(paths), "partition"),
                                     join(paths, ", ")),
                         std::ssize(paths)};
    if (job.dry_run) return result;
    try {
      table::Transaction transaction(job.table, {.read = snapshot, .turn = turn, .replaced_partitions = paths});
      transaction.add({Operation::Overwrite, unwrap(arrow::RecordBatch::MakeEmpty(transaction.schema()))});
      result.instant = transaction.commit(job.progress).instant;
      return result;
    } catch (const LostRace&) {
      turn->lose();
    }
  }
}

}  // namespace tarn::services
