#include "timeline/snapshot.h"

#include <algorithm>
#include <tuple>

#include "storage/storage.h"
#include "timeline/file_groups.h"

namespace tarn::timeline {

std::int64_t FileSlice::log_bytes() const {
  std::int64_t bytes = 0;
  for (const DataFile& log : logs) bytes += std::max<std::int64_t>(log.size_bytes, 0);
  return bytes;
}

std::vector<std::string> FileSlice::file_names() const {
  std::vector<std::string> names;
  if (base) names.push_back(base->name);
  for (const DataFile& log : logs) names.push_back(log.name);
  return names;
}

std::string Snapshot::instant_path(const Instant& instant, State state) const {
  return storage::join_path(storage::join_path(path, config->timeline_folder), instant.file_name(state));
}

std::string Snapshot::last_position() const {
  std::string_view last;
  for (const auto& [time, commit] : commits) last = std::max<std::string_view>(last, commit->instant.position());
  return std::string(last);
}

std::string_view Snapshot::position_of(const std::string& instant) const {
  if (config->version < 8) return instant;
  if (const Instant* active = timeline->find(instant)) return std::max(active->completed, instant);
  const auto archived = archive->completions.find(instant);
  return archived == archive->completions.end() ? instant : std::max(archived->second, instant);
}

bool Snapshot::sees(std::string_view instant) const {
  return (as_of.empty() || instant <= as_of) && timeline->is_committed(instant);
}

std::string Snapshot::file_path(const std::string& partition, const DataFile& file) const {
  return storage::join_path(storage::join_path(path, partition), file.name);
}

std::span<const FileSlice> Snapshot::slices(const std::string& partition) const {
  const auto found = partitions.find(partition);
  if (found == partitions.end()) return {};
  return found->second.slices;
}

std::string Snapshot::overwritten_at(const std::string& partition) const {
  const auto found = partitions.find(partition);
  return found == partitions.end() ? table_overwritten_at
                                   : std::max(found->second.overwritten_at, table_overwritten_at);
}

void assemble_slices(Snapshot& snapshot) {
  for (const auto& [time, commit] : snapshot.commits) {
    const std::string& operation = commit->metadata.operation;
    if (operation == "INSERT_OVERWRITE_TABLE") snapshot.table_overwritten_at = time;
    if (operation == "BUCKET_RESCALE") snapshot.rescaled_at = time;
    if (operation != "INSERT_OVERWRITE" && operation != "DELETE_PARTITION") continue;
    for (const auto& [partition, ids] : commit->metadata.replaced) snapshot.partitions[partition].overwritten_at = time;
  }
  for (auto& [partition, slices] : FileGroups(snapshot).current())
    snapshot.partitions[partition].slices = std::move(slices);
}

}  // namespace tarn::timeline
