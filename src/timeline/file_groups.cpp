#include "timeline/file_groups.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "base/error.h"

namespace tarn::timeline {

FileGroups::FileGroups(const Snapshot& snapshot) : snapshot_(&snapshot) {
  for (const auto& [time, commit] : snapshot.commits) add_commit(*commit);
  if (snapshot.listing) add_listing();
  for (auto& [partition, by_id] : groups_) {
    for (auto& [file_id, group] : by_id) {
      // Of two attempts at one file, the one that its commit names wins.
      std::ranges::sort(group.bases, {}, [](const File& base) {
        return std::tie(base.file.instant, base.file.size_bytes, base.file.name);
      });
    }
  }
}

void FileGroups::add_file(const std::string& partition, DataFile file, FileName parsed) {
  Group& group = groups_[partition][parsed.file_id];
  file.instant = parsed.instant;
  File added{std::move(file), std::move(parsed)};
  if (!added.parsed.is_log) {
    group.bases.push_back(std::move(added));
    return;
  }
  // Old writers append to a log, so its greatest committed size counts.
  const auto [known, is_new] = group.logs.try_emplace(added.file.name, added);
  if (!is_new) known->second.file.size_bytes = std::max(known->second.file.size_bytes, added.file.size_bytes);
}

void FileGroups::add_commit(const Commit& commit) {
  for (const WriteStat& stat : commit.metadata.stats) {
    auto parsed = parse_file_name(stat.name);
    if (!parsed) {
      fail(ErrorKind::Unsupported,
           "{}: the commit {} names {}, which is not named like a Hudi data file. External files, such as XTable's, "
           "are not supported",
           snapshot_->path, commit.instant.time, stat.name);
    }
    add_file(stat.partition, {stat.name, "", std::max<std::int64_t>(stat.size_bytes, 0), stat.rows, stat.deletes > 0},
             std::move(*parsed));
  }
  for (const auto& [partition, ids] : commit.metadata.replaced) {
    for (const auto& id : ids) {
      std::string& replaced_by = groups_[partition][id].replaced_by;
      if (replaced_by.empty()) replaced_by = commit.instant.time;
    }
  }
}

void FileGroups::add_listing() {
  const TableConfig& config = *snapshot_->config;
  for (const auto& [partition, names] : *snapshot_->listing) {
    for (const auto& name : names) {
      auto parsed = parse_file_name(name);
      if (!parsed) continue;
      // Old logs are judged block by block, and no commit names the ones that a rollback adds.
      const bool is_old_log =
          parsed->is_log && config.has_old_logs() && (config.version < 8 || snapshot_->sees(parsed->instant));
      if (is_old_log || snapshot_->timeline->is_before_start(parsed->instant)) {
        add_file(partition, {.name = name}, std::move(*parsed));
      }
    }
  }
}

// `counts` says of an instant whether it has happened yet.
template <class Counts>
FileSlice FileGroups::slice_of(const Group& group, const Counts& counts, bool ends_at_next_base) const {
  FileSlice slice;
  if (!group.replaced_by.empty() && counts(group.replaced_by)) return slice;
  const DataFile* next_base = nullptr;
  for (const File& base : group.bases | std::views::reverse) {
    if (counts(base.file.instant)) {
      slice.base = base.file;
      break;
    }
    if (ends_at_next_base) next_base = &base.file;
  }
  std::vector<const File*> logs;
  for (const auto& [name, log] : group.logs) {
    // The slice of a log is the last one that began at or before its position.
    const std::string_view time = snapshot_->position_of(log.file.instant);
    if (counts(log.file.instant) && (!slice.base || time >= slice.base->instant) &&
        (next_base == nullptr || time < next_base->instant)) {
      logs.push_back(&log);
    }
  }
  std::ranges::sort(logs, {}, [](const File* log) {
    return std::tie(log->parsed.instant, log->parsed.log_version, log->parsed.token);
  });
  for (const File* log : logs) slice.logs.push_back(log->file);
  return slice;
}

template <class Slice>
SlicesByPartition FileGroups::collect(const Slice& slice_of_group) const {
  SlicesByPartition partitions;
  for (const auto& [partition, by_id] : groups_) {
    std::vector<FileSlice>& slices = partitions[partition];
    for (const auto& [file_id, group] : by_id) {
      FileSlice slice = slice_of_group(partition, file_id, group);
      if (slice.is_empty()) continue;
      slice.partition = partition;
      slice.file_id = file_id;
      slices.push_back(std::move(slice));
    }
    std::ranges::sort(slices, {}, [](const FileSlice& slice) {
      return std::tie((slice.base ? *slice.base : slice.logs[0]).instant, slice.file_id);
    });
  }
  return partitions;
}

SlicesByPartition FileGroups::current() const { return as_of(snapshot_->as_of); }

SlicesByPartition FileGroups::as_of(const std::string& time) const {
  const auto counts = [&](const std::string& instant) { return time.empty() || instant <= time; };
  return collect(
      [&](const std::string&, const std::string&, const Group& group) { return slice_of(group, counts, true); });
}

FileSlice FileGroups::slice_at(const std::string& partition, const std::string& file_id,
                               std::string_view position) const {
  const auto counts = [&](const std::string& instant) { return snapshot_->position_of(instant) <= position; };
  FileSlice slice;
  if (const auto by_id = groups_.find(partition); by_id != groups_.end() && by_id->second.contains(file_id)) {
    slice = slice_of(by_id->second.at(file_id), counts, false);
  }
  slice.partition = partition;
  slice.file_id = file_id;
  return slice;
}

SlicesByPartition FileGroups::all_at(std::string_view position) const {
  return collect([&](const std::string& partition, const std::string& file_id, const Group&) {
    return slice_at(partition, file_id, position);
  });
}

bool FileGroups::Cutoff::covers(const Snapshot& snapshot, const FileName& file) const {
  return is_replaced ||
         (file.is_log ? snapshot.position_of(file.instant) : std::string_view(file.instant)) < first_kept;
}

std::map<GroupId, FileGroups::Cutoff> FileGroups::cutoffs(std::string_view position, std::size_t versions) const {
  std::map<GroupId, Cutoff> found;
  for (const auto& [partition, by_id] : groups_) {
    for (const auto& [file_id, group] : by_id) {
      if (!group.replaced_by.empty() && snapshot_->position_of(group.replaced_by) < position) {
        found[{partition, file_id}] = {true, "", std::string(snapshot_->position_of(group.replaced_by))};
        continue;
      }
      std::set<std::string_view> newest;
      for (const File& base : group.bases | std::views::reverse) {
        newest.insert(base.file.instant);
        const std::string_view since = snapshot_->position_of(base.file.instant);
        if (newest.size() < versions || since >= position) continue;
        const Cutoff cutoff{false, base.file.instant, std::string(since)};
        const auto is_covered = [&](const File& file) { return cutoff.covers(*snapshot_, file.parsed); };
        if (is_covered(group.bases.front()) || std::ranges::any_of(group.logs | std::views::values, is_covered))
          found[{partition, file_id}] = cutoff;
        break;
      }
    }
  }
  return found;
}

}  // namespace tarn::timeline
