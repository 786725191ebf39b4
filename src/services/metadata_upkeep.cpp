#include "services/metadata_upkeep.h"

#include <algorithm>

#include "base/error.h"
#include "services/archival.h"
#include "services/retention.h"
#include "timeline/archive_writer.h"
#include "timeline/metadata_table.h"
#include "timeline/plans.h"

namespace tarn::services {
namespace {

using storage::join_path;
using timeline::FileSizes;
using timeline::Instant;
using timeline::MetadataTable;
using timeline::Publication;
using timeline::State;
using timeline::StepContext;

// Every Spark query opens each log.
constexpr std::size_t kMaxLogs = 20;
// A Spark query goes on reading the slice that it began with.
constexpr std::int64_t kKeptMs = 600'000;

std::optional<MetadataTable> open(const Job& job, const timeline::TableConfig& config) {
  return MetadataTable::open(job.storage(), job.table->path(), config);
}

bool is_pending(const timeline::Timeline& timeline, const std::string& time) {
  const Instant* instant = timeline.find(time);
  return instant != nullptr && !instant->is_completed();
}

std::string pending_compaction(const MetadataTable& table) {
  const auto& instants = table.timeline().instants();
  const auto found = std::ranges::find(instants, "compaction", &Instant::action);
  return found == instants.end() ? "" : found->time;
}

// Hudi refuses to roll back an instant that a compaction has passed: in version 6 any, and since then a listed one.
bool is_held_back(const MetadataTable& table, const timeline::Timeline& data) {
  return std::ranges::any_of(data.instants(), [&](const Instant& instant) {
    return !instant.is_completed() && (table.layout().version < 8 || table.timeline().find(instant.time) != nullptr);
  });
}

bool is_due(const MetadataTable& table, const timeline::Timeline& data, bool is_full) {
  return table.slice().logs.size() >= (is_full ? 1 : kMaxLogs) && !is_held_back(table, data);
}

// Returns the time of a pending compaction, whoever planned it. Empty if none is due.
std::string plan(const Job& job, bool is_full) {
  std::string time;
  job.step([&](const StepContext& step) -> std::vector<Publication> {
    const auto table = open(job, step.config);
    time = table ? pending_compaction(*table) : "";
    if (!table || !time.empty() || !is_due(*table, step.timeline, is_full)) return {};
    time = step.time;
    timeline::FileSlice slice = table->slice();
    std::erase_if(slice.logs, [&](const timeline::DataFile& log) {
      return step.config.version >= 8 && !table->timeline().is_committed(log.instant);
    });
    return {table->instant_file({.time = time, .action = "compaction"}, State::Requested,
                                timeline::format_compaction_plan({slice}), step)};
  });
  return time;
}

// The table's present files that the listing lacks.
void add_unlisted(const Job& job, const timeline::Snapshot& snapshot, FileSizes listed, FileSizes& changes) {
  for (const auto& [path, partition] : snapshot.partitions) {
    const std::string key = timeline::metadata_key(path);
    for (const timeline::FileSlice& slice : partition.slices) {
      for (const std::string& name : slice.file_names()) {
        if (listed[key].contains(name) && listed[timeline::kAllPartitions].contains(key)) continue;
        // A slice of version 6 also has the logs of pending and failed writes, which no commit names.
        const auto log = std::ranges::find(slice.logs, name, &timeline::DataFile::name);
        if (snapshot.config->version < 8 && log != slice.logs.end() && log->size_bytes < 0) continue;
        const auto info = job.storage().stat(snapshot.file_path(path, {name}));
        if (info) timeline::list_file(changes, path, name, info->size_bytes);
      }
    }
  }
}

void compact(const Job& job, const std::string& time) {
  const SnapshotPtr snapshot = job.snapshot();
  const auto before = open(job, *snapshot->config);
  if (!before || !is_pending(before->timeline(), time)) return;
  const timeline::FileSlice slice = before->slice(time);
  FileSizes files = before->read(slice, *snapshot->timeline);
  files.try_emplace(timeline::kAllPartitions);
  // A log that was lost would otherwise take its files off the listing for good.
  add_unlisted(job, *snapshot, before->read(before->slice(), *snapshot->timeline), files);
  const std::string bytes = timeline::format_metadata_base(files);
  job.step([&](const StepContext& step) -> std::vector<Publication> {
    const auto table = open(job, step.config);
    if (!table || !is_pending(table->timeline(), time)) return {};
    std::string name = timeline::base_file_name(slice.file_id, time, "hfile");
    // Readers could take a torn file that a dead writer left for this one, so it is written over.
    for (const MetadataTable::File& file : table->files()) {
      if (!file.is_log && file.instant == time) name = file.name;
    }
    timeline::WriteStat stat{slice.partition, slice.file_id, name, std::ssize(bytes), std::ssize(files)};
    stat.previous_instant = slice.is_empty() ? "" : slice.instant();
    const timeline::CommitMetadata metadata{"COMPACT", {stat}, {}, {{timeline::kWriterKey, TARN_VERSION}}};
    return {{MetadataTable::relative_path(name), bytes, true},
            table->instant_file({.time = time, .action = "compaction"}, State::Inflight, "", step),
            table->instant_file({.time = time, .action = "commit"}, State::Completed,
                                timeline::format_commit(metadata, false, step.config.version), step)};
  });
}

// The oldest base file that a reader or writer may still need.
std::string oldest_kept(const Job& job, const timeline::Snapshot& snapshot, const MetadataTable& table) {
  std::string floor =
      std::max(time_ago(job.env(), snapshot, kKeptMs), retention_floor(job.env(), snapshot, job.settings(snapshot)));
  if (const std::string pending = snapshot.timeline->first_pending_write(); !pending.empty())
    floor = std::min(floor, pending);
  const auto base = table.slice(floor).base;
  return base ? base->instant : "";
}

void archive_before(const Job& job, const std::string& kept) {
  const std::string path = join_path(job.table->path(), timeline::kMetadataFolder);
  std::optional<timeline::ArchiveWriter> writer;
  std::string folder;
  std::string until;
  job.step([&](const StepContext& step) -> std::vector<Publication> {
    const auto table = open(job, step.config);
    writer.reset();
    if (!table) return {};
    folder = join_path(path, table->layout().timeline_folder);
    timeline::ArchivedInstants instants;
    for (const Instant& instant : table->timeline().instants()) {
      if (instant.position() >= kept || is_pending(step.timeline, instant.time)) break;
      until = instant.time;
      // One that is pending has died, and its log has gone with its slice.
      const auto bytes = job.storage().read_if_present(join_path(folder, instant.file_name()));
      if (instant.is_completed() && bytes) instants.push_back({instant, *bytes});
    }
    if (instants.empty()) return {};
    writer.emplace(job.storage(), path, table->layout());
    writer->merge_level();
    writer->add(instants);
    std::vector<Publication> files = writer->finish();
    for (Publication& file : files) file.path = join_path(timeline::kMetadataFolder, file.path);
    return files;
  });
  if (!writer) return;
  remove_instants(job.storage(), folder, until);
  writer->remove_obsolete();
}

// Files go first: Hudi takes a log whose commit it cannot find for one of the latest slice.
void trim(const Job& job) {
  const SnapshotPtr snapshot = job.snapshot();
  const auto table = open(job, *snapshot->config);
  if (!table) return;
  const std::string kept = oldest_kept(job, *snapshot, *table);
  for (const MetadataTable::File& file : table->files()) {
    if (table->position_of(file) < kept) timeline::remove_with_checksum(job.storage(), table->file_path(file.name));
  }
  job.storage().sync(table->file_path(""));
  if (table->timeline().instants().front().position() < kept) archive_before(job, kept);
}

// The changes that would put it right.
FileSizes find_faults(const Job& job) {
  const SnapshotPtr snapshot = job.table->snapshot();
  const auto table = MetadataTable::open(job.storage(), snapshot->path, *snapshot->config);
  if (!table) return {};
  FileSizes listed = table->read(table->slice(), *snapshot->timeline);
  FileSizes changes = timeline::vanished_files(listed, timeline::list_data_files(job.env(), snapshot->path));
  add_unlisted(job, *snapshot, std::move(listed), changes);
  return changes;
}

std::int64_t count_files(const FileSizes& changes) {
  std::int64_t count = 0;
  for (const auto& [key, sizes] : changes) count += key == timeline::kAllPartitions ? 0 : std::ssize(sizes);
  return count;
}

}  // namespace

Outcome keep_up_metadata_table(const Job& job, const timeline::Snapshot& snapshot, bool is_full) {
  const auto table = open(job, *snapshot.config);
  if (!table || (pending_compaction(*table).empty() && !is_due(*table, *snapshot.timeline, is_full)))
    return std::nullopt;
  ServiceResult result{"metadata", "",
                       fmt::format("{} {} of the metadata table", job.verb("compacted", "compact"),
                                   counted(std::ssize(table->slice().logs), "log")),
                       1};
  if (job.dry_run) return result;
  result.instant = plan(job, is_full);
  if (result.instant.empty()) return std::nullopt;
  compact(job, result.instant);
  trim(job);
  return result;
}

std::int64_t count_metadata_faults(const Job& job) {
  const auto before = job.table->snapshot()->timeline;
  const std::int64_t count = count_files(find_faults(job));
  // A clean or a restore deletes its files before it says so.
  const auto after = job.table->snapshot()->timeline;
  const bool is_deleting = std::ranges::any_of(after->instants(), [&](const Instant& instant) {
    return !instant.is_write() && (!instant.is_completed() || instant.position() > before->last_time());
  });
  return is_deleting ? 0 : count;
}

Outcome mend_metadata_table(const Job& job) {
  std::int64_t count = count_metadata_faults(job);
  if (count > 0 && !job.dry_run) {
    job.step([&](const StepContext& step) -> std::vector<Publication> {
      const FileSizes changes = find_faults(job);
      const auto table = open(job, step.config);
      count = count_files(changes);
      return table && count > 0 ? table->commit(step.time, changes, step) : std::vector<Publication>();
    });
  }
  if (count == 0) return std::nullopt;
  return ServiceResult{
      "metadata", "",
      fmt::format("{} the metadata table's listing of {}", job.verb("corrected", "correct"), counted(count, "file")),
      count};
}

}  // namespace tarn::services
