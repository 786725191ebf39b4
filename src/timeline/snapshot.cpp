#include "timeline/snapshot.h"

#include <algorithm>
#include <tuple>

#include "storage/storage.h"
#include "timeline/file_groups.h"

namespace tarn::timeline {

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
    if (operation != "INSERT_OVERWRITE" && operation != "DELETE_PARTITION") continue;
    for (const auto& [partition, ids] : commit->metadata.replaced) snapshot.partitions[partition].overwritten_at = time;
  }
  for (auto& [partition, slices] : FileGroups(snapshot).current())
    snapshot.partitions[partition].slices = std::move(slices);
}

}  // namespace tarn::timeline
