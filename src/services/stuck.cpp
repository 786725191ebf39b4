#include "services/stuck.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "base/error.h"
#include "format/log_block.h"
#include "services/cleaning.h"
#include "services/compaction.h"
#include "table/heartbeat.h"
#include "table/rollback.h"
#include "timeline/file_name.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using storage::join_path;
using timeline::Instant;
using timeline::Snapshot;

// Hudi's version 6 logs do not name their writer, but their blocks do.
bool has_only_blocks_of(const Job& job, const std::string& path, const std::string& instant) {
  const auto blocks = reading(path, [&] { return format::read_log_blocks(job.storage().map(path)); });
  const auto is_own = [&](const format::LogBlock& block) { return block.value(format::HeaderKey::Instant) == instant; };
  const auto is_own_or_torn = [&](const format::LogBlock& block) {
    return is_own(block) || block.type == format::BlockType::Corrupt;
  };
  if (std::ranges::none_of(blocks, is_own)) return false;
  // An upgrade compacts such a log away.
  if (!std::ranges::all_of(blocks, is_own_or_torn) && !job.is_upgrade)
    fail(ErrorKind::Unsupported, "the write {} was appended to {}, so roll it back with Hudi", instant, path);
  return std::ranges::all_of(blocks, is_own_or_torn);
}

// Its own markers may be missing, or be the timeline server's, so tarn's are made from a listing.
void roll_back_any(const Job& job, const Snapshot& snapshot, const std::string& instant) {
  std::set<std::string> committed;
  for (const auto& [time, commit] : snapshot.commits) {
    for (const auto& stat : commit->metadata.stats) committed.insert(stat.name);
  }
  timeline::Listing files;
  for (const auto& [partition, names] : timeline::list_data_files(job.env(), snapshot.path)) {
    for (const std::string& name : names) {
      const auto file = timeline::parse_any_file_name(name);
      if (!file) continue;
      const bool is_old_log = snapshot.config->version < 8 && file->is_log && file->own_instant.empty();
      const std::string path = join_path(join_path(snapshot.path, partition), name);
      if (is_old_log ? has_only_blocks_of(job, path, instant) && !committed.contains(name) : file->writer() == instant)
        files[partition].push_back(name);
    }
  }
  // An old marker of an appended log names a file that must stay.
  job.storage().remove(table::marker_folder(snapshot.path, instant));
  for (const auto& [partition, names] : files) {
    for (const std::string& name : names) table::mark_file(job.storage(), snapshot, instant, partition, name, false);
  }
  table::roll_back(job.table->env(), snapshot.path, instant);
}

}  // namespace

std::vector<Instant> stuck_instants(Env& env, const Snapshot& snapshot) {
  std::vector<Instant> stuck;
  std::ranges::copy_if(snapshot.timeline->instants(), std::back_inserter(stuck), [&](const Instant& instant) {
    return !instant.is_completed() && instant.action != "savepoint" && !table::is_alive(env, snapshot, instant);
  });
  return stuck;
}

std::vector<ServiceResult> roll_back_abandoned(const Job& job, const Snapshot& snapshot) {
  constexpr std::int64_t kAbandonedMs = 3'600'000;
  std::vector<ServiceResult> results;
  for (const Instant& instant : snapshot.timeline->instants()) {
    if (!snapshot.config->is_shared() || instant.is_completed() || !instant.is_write() ||
        instant.action == "compaction")
      continue;
    const auto beat = job.storage().stat(table::heartbeat_path(snapshot.path, instant.time));
    if (!beat || job.env().clock->now_ms() - beat->modified_ms < kAbandonedMs) continue;
    // Flink commits a pending write after a restart, and has moved its offsets already. It leaves these files.
    const auto is_flinks = [](const storage::Entry& entry) {
      return entry.name.starts_with("view_storage_conf") || entry.name.starts_with("ckp_meta");
    };
    if (std::ranges::any_of(job.storage().list(snapshot.path + "/.hoodie/.aux"), is_flinks)) break;
    if (!job.dry_run) roll_back_any(job, *job.snapshot(), instant.time);
    results.push_back(
        {"rollback", instant.time, job.verb("rolled", "roll") + " back the failed write " + instant.time, 1});
  }
  return results;
}

std::vector<ServiceResult> settle_stuck(const Job& job) {
  std::vector<ServiceResult> results;
  SnapshotPtr snapshot = job.snapshot();
  const std::vector<Instant> stuck = stuck_instants(job.env(), *snapshot);
  finish_cleans(job);
  for (const Instant& instant : stuck) {
    std::string victim = instant.is_write() && instant.action != "compaction" ? instant.time : "";
    if (instant.action == "rollback") {
      const std::string path = snapshot->instant_path(instant, timeline::State::Requested);
      if (const auto plan = job.storage().read_if_present(path))
        victim = reading(path, [&] { return timeline::parse_rollback_victim(*plan); });
    }
    if (victim.empty()) continue;
    if (snapshot->commits.contains(victim))
      fail(ErrorKind::Unsupported, "{} is half way through rolling back the commit {}; finish that with Hudi",
           snapshot->path, victim);
    roll_back_any(job, *snapshot, victim);
    results.push_back({"rollback", victim, "rolled back the failed write " + victim, 1});
  }
  for (const Instant& instant : stuck) {
    if (const Outcome outcome = run_compaction(job, instant.time)) results.push_back(*outcome);
  }
  return results;
}

}  // namespace tarn::services
