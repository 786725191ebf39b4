#include "services/archival.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "services/checkpoint_builder.h"
#include "services/cleaning.h"
#include "services/retention.h"
#include "timeline/archive_writer.h"
#include "timeline/file_name.h"
#include "timeline/history.h"

namespace tarn::services {
namespace {

using storage::join_path;
using timeline::Instant;
using timeline::Snapshot;
using timeline::State;

// An object store may still carry out a request that was sent this long ago.
constexpr std::int64_t kQuarantineMs = 600'000;
// So much of a long timeline is held in memory at once.
constexpr std::size_t kMaxInstants = 2000;

bool is_commit(const Instant& instant) { return instant.is_write() && instant.is_completed(); }

std::string archived_until(const Job& job) {
  return timeline::read_checkpoint(job.storage(), job.table->path(), 9).value_or(timeline::Checkpoint()).until;
}

// To Hudi, a replaced group that still has a file comes back once the replacement is archived.
class ReplacedFiles {
 public:
  ReplacedFiles(storage::Storage& storage, const Snapshot& snapshot) : storage_(storage), snapshot_(snapshot) {}

  bool remain(const Instant& instant) {
    if (instant.action != "replacecommit") return false;
    for (const auto& [partition, ids] : snapshot_.commits.at(instant.time)->metadata.replaced) {
      const auto [stored, is_new] = stored_ids_.try_emplace(partition);
      for (const auto& entry :
           is_new ? storage_.list(join_path(snapshot_.path, partition)) : std::vector<storage::Entry>()) {
        if (const auto file = timeline::parse_file_name(entry.name)) stored->second.insert(file->file_id);
      }
      if (std::ranges::any_of(ids, [&](const std::string& id) { return stored->second.contains(id); })) return true;
    }
    return false;
  }

 private:
  storage::Storage& storage_;
  const Snapshot& snapshot_;
  std::map<std::string, std::set<std::string>> stored_ids_;
};

// The oldest instants, up to the first that must stay.
std::vector<Instant> choose(const Job& job, const Snapshot& snapshot, const std::vector<Hold>& holds) {
  const table::UpkeepSettings settings = job.settings(snapshot);
  std::string limit =
      job.storage().is_object_store(snapshot.path) ? time_ago(job.env(), snapshot, kQuarantineMs) : kEndOfTime;
  for (const Hold& hold : holds) {
    if (hold.kind != Hold::Kind::Consumer) limit = std::min(limit, hold.position);
  }
  // Hudi takes the table's columns from its last write.
  for (const auto& [time, commit] : snapshot.commits | std::views::reverse) {
    if (timeline::is_service(*commit)) continue;
    limit = std::min(limit, time);
    break;
  }
  const std::vector<Instant>& instants = snapshot.timeline->instants();
  const std::int64_t spare = std::ranges::count_if(instants, is_commit) - settings.min_active_commits;
  ReplacedFiles replaced(job.storage(), snapshot);
  std::vector<Instant> chosen;
  std::int64_t commits = 0;
  for (const Instant& instant : instants) {
    if (commits >= spare || chosen.size() == kMaxInstants || !instant.is_completed() || instant.position() >= limit ||
        snapshot.timeline->is_savepointed(instant.time) || replaced.remain(instant))
      break;
    chosen.push_back(instant);
    commits += is_commit(instant) ? 1 : 0;
  }
  const bool is_worthwhile =
      commits > settings.max_active_commits - settings.min_active_commits || chosen.size() == kMaxInstants;
  return is_worthwhile && commits > 0 ? chosen : std::vector<Instant>();
}

timeline::ArchivedInstants read_instants(const Job& job, const Snapshot& snapshot,
                                         const std::vector<Instant>& instants) {
  timeline::ArchivedInstants read(instants.size());
  job.env().io.for_each(instants.size(), [&](std::size_t i) {
    Instant planned = instants[i];
    const auto commit = snapshot.commits.find(planned.time);
    const std::string operation = commit == snapshot.commits.end() ? "" : commit->second->metadata.operation;
    if (operation == "COMPACT") planned.action = "compaction";
    if (operation == "CLUSTER" && snapshot.config->version >= 8) planned.action = "clustering";
    const auto metadata = job.storage().read_if_present(snapshot.instant_path(instants[i], State::Completed));
    if (!metadata) throw LostRace(snapshot.path + ": another archival got in first");
    read[i] = {instants[i], *metadata,
               job.storage().read_if_present(snapshot.instant_path(planned, State::Requested)).value_or("")};
  });
  return read;
}

}  // namespace

// No pending file may outlast its completed one, or a commit would look like a failed write.
void remove_instants(storage::Storage& storage, const std::string& folder, const std::string& until) {
  const std::vector<storage::Entry> entries = storage.list(folder);
  for (const bool takes_pending : {true, false}) {
    bool has_removed = false;
    for (const storage::Entry& entry : entries) {
      const std::string& name = entry.name;
      const std::string time = name.substr(0, name.find_first_of("_."));
      if (!all_digits(time) || time > until ||
          takes_pending != (name.ends_with(".requested") || name.ends_with(".inflight")))
        continue;
      storage.remove_file(join_path(folder, name));
      const std::string checksum = "." + name + ".crc";
      if (std::ranges::binary_search(entries, checksum, {}, &storage::Entry::name))
        storage.remove_file(join_path(folder, checksum));
      has_removed = true;
    }
    if (has_removed) storage.sync(folder);
  }
}

void finish_archival(const Job& job) {
  if (job.dry_run) return;
  const std::string until = archived_until(job);
  if (until.empty()) return;
  // The step that wrote the checkpoint must be durable first.
  job.step([](const timeline::StepContext& /*step*/) { return std::vector<timeline::Publication>(); });
  remove_instants(job.storage(), join_path(job.table->path(), job.snapshot()->config->timeline_folder), until);
}

bool is_archival_due(const Job& job, const Snapshot& snapshot) {
  return std::ranges::count_if(snapshot.timeline->instants(), is_commit) > job.settings(snapshot).max_active_commits &&
         !choose(job, snapshot, {}).empty();
}

Outcome archive(const Job& job) {
  SnapshotPtr snapshot = job.snapshot();
  const table::UpkeepSettings settings = job.settings(*snapshot);
  if (!is_archival_due(job, *snapshot)) return std::nullopt;
  const std::vector<Hold> holds = find_holds(job.env(), *snapshot);
  const std::vector<Instant> instants = choose(job, *snapshot, holds);
  if (instants.empty()) return std::nullopt;
  ServiceResult result{"archival", "",
                       fmt::format("{} {}", job.verb("archived", "archive"), counted(std::ssize(instants), "instant")),
                       std::ssize(instants)};
  if (job.dry_run) return result;
  const std::string earlier = archived_until(job);
  if (earlier >= instants.front().time) {
    finish_archival(job);
    return std::nullopt;
  }
  // To Hudi, a stray file turns into data once the timeline starts after it.
  if (snapshot->timeline->last_completed("rollback") != nullptr ||
      snapshot->timeline->last_completed("restore") != nullptr || !snapshot->archive->checkpoint_horizon)
    remove_orphans(job);

  const std::string& until = instants.back().time;
  timeline::ArchiveWriter writer(job.storage(), snapshot->path, *snapshot->config);
  writer.merge_level();
  writer.add(read_instants(job, *snapshot, instants));
  std::vector<timeline::Publication> files = writer.finish();
  const std::string floor = settings.cleans ? held_floor(retention_floor(job.env(), *snapshot, settings), holds) : "";
  files.push_back({timeline::kCheckpointFile,
                   timeline::format_checkpoint(build_checkpoint(job.env(), snapshot, until, floor)), true});
  job.step([&](const timeline::StepContext& step) {
    if (has_past_changed(*snapshot, step) || archived_until(job) != earlier)
      throw LostRace(snapshot->path + ": its timeline changed as an archival was planned");
    return files;
  });
  remove_instants(job.storage(), join_path(snapshot->path, snapshot->config->timeline_folder), until);
  writer.remove_obsolete();
  return result;
}

}  // namespace tarn::services
