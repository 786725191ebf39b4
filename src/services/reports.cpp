#include "services/reports.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "services/savepoints.h"
#include "services/sizes.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using timeline::Instant;

constexpr std::int64_t kZero = 0;

Report::Row describe_sizes(const std::string& name, std::vector<std::int64_t> sizes) {
  std::ranges::sort(sizes);
  const auto count = static_cast<double>(sizes.size());
  const auto percentile = [&](double share) {
    return static_cast<double>(sizes[static_cast<std::size_t>(std::ceil(share * count)) - 1]);
  };
  const double mean = std::accumulate(sizes.begin(), sizes.end(), 0.0) / count;
  double squares = 0;
  for (const std::int64_t size : sizes) squares += std::pow(static_cast<double>(size) - mean, 2);
  return {name,
          sizes.front(),
          percentile(0.1),
          percentile(0.5),
          mean,
          percentile(0.95),
          sizes.back(),
          std::ssize(sizes),
          std::sqrt(squares / std::max(1.0, count - 1))};
}

}  // namespace

Report show_commits(Call& call) {
  const SnapshotPtr snapshot = call.job.table->snapshot();
  Report report{{"commit_time", "state_transition_time", "action", "total_bytes_written", "total_files_added",
                 "total_files_updated", "total_partitions_written", "total_records_written",
                 "total_update_records_written", "total_errors"},
                {"", "", ""}};
  report.blank.resize(report.columns.size(), kZero);
  for (const auto& [time, commit] : snapshot->commits | std::views::reverse) {
    if (std::ssize(report.rows) == call.number("limit").value_or(10) || snapshot->timeline->find(time) == nullptr)
      break;
    timeline::WriteStat total;
    std::int64_t added = 0;
    std::set<std::string_view> partitions;
    for (const timeline::WriteStat& stat : commit->metadata.stats) {
      total.size_bytes += stat.size_bytes;
      total.rows += stat.rows;
      total.updates += stat.updates;
      added += stat.previous_instant.empty() ? 1 : 0;
      partitions.insert(stat.partition);
    }
    report.rows.push_back({time, commit->instant.position(), commit->instant.action, total.size_bytes, added,
                           std::ssize(commit->metadata.stats) - added, std::ssize(partitions), total.rows,
                           total.updates, kZero});
  }
  return report;
}

Report show_compaction(Call& call) {
  const SnapshotPtr snapshot = call.job.table->snapshot();
  Report report{{"timestamp", "operation_size", "state"}, {"", kZero, ""}};
  for (const Instant& instant : snapshot->timeline->instants() | std::views::reverse) {
    const auto commit = snapshot->commits.find(instant.time);
    if (std::ssize(report.rows) == call.number("limit").value_or(20)) break;
    if (instant.action == "compaction") {
      report.rows.push_back({instant.time, std::ssize(timeline::planned_groups(call.job.storage(), *snapshot, instant)),
                             instant.state == timeline::State::Requested ? "REQUESTED" : "INFLIGHT"});
    } else if (instant.is_write() && commit != snapshot->commits.end() &&
               commit->second->metadata.operation == "COMPACT") {
      report.rows.push_back({instant.time, std::ssize(commit->second->metadata.stats), "COMPLETED"});
    }
  }
  return report;
}

Report show_savepoints(Call& call) {
  Report report{{"savepoint_time"}, {""}};
  for (const std::string& time : list_savepoints(*call.job.table->snapshot()))
    report.rows.insert(report.rows.begin(), {time});
  return report;
}

Report stats_file_sizes(Call& call) {
  const SnapshotPtr snapshot = call.job.table->snapshot();
  const std::string wanted = call.text("partition_path");
  std::map<std::string, std::vector<std::int64_t>> by_commit;
  std::vector<std::int64_t> all;
  for (const auto& [path, partition] : snapshot->partitions) {
    if (!wanted.empty() && wanted != path && fnmatch(wanted.c_str(), path.c_str(), 0) != 0) continue;
    for (const timeline::FileSlice& slice : sized_slices(call.job, *snapshot, path)) {
      if (slice.base) by_commit[slice.instant()].push_back(all.emplace_back(slice.base_bytes()));
    }
  }
  Report report{{"commit_time", "min", "10th", "50th", "avg", "95th", "max", "num_files", "std_dev"},
                {"", kZero, 0.0, 0.0, 0.0, 0.0, kZero, kZero, 0.0}};
  for (const auto& [time, sizes] :
       by_commit | std::views::reverse | std::views::take(call.number("limit").value_or(10)))
    report.rows.push_back(describe_sizes(time, sizes));
  if (!all.empty()) report.rows.push_back(describe_sizes("ALL", all));
  return report;
}

}  // namespace tarn::services
