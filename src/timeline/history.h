// A table's commits in the order in which they completed, and how much of that past can still be read. Immutable.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"
#include "timeline/file_groups.h"
#include "timeline/snapshot.h"

namespace tarn::timeline {

// What one commit did to one file group.
struct GroupStep {
  FileSlice before;
  FileSlice after;
  bool may_delete = false;
  bool lacks_before = false;  // The commit says that there was an earlier version, and none is known.
};

class History {
 public:
  explicit History(std::shared_ptr<const Snapshot> latest);

  const std::shared_ptr<const Snapshot>& latest() const { return latest_; }
  const FileGroups& groups() const { return groups_; }

  // Those with a position after `since`, up to `until`.
  std::span<const Commit* const> commits(std::string_view since, std::string_view until) const;

  // The last commit's; empty if there is none.
  std::string last_position() const;
  std::string position_before(const Commit& commit) const;

  // Every commit after this position is known. Empty if every commit is.
  const std::string& horizon() const { return horizon_; }

  // A commit's instant stands for its position. Any other time is one already.
  std::string to_position(const std::string& time) const;

  std::vector<GroupStep> steps(const Commit& commit) const;

  // For reading the slices as they stood at a position, in the latest columns. It has just these slices.
  std::shared_ptr<const Snapshot> view(std::string_view position, SlicesByPartition slices) const;

 private:
  std::shared_ptr<const Snapshot> latest_;
  FileGroups groups_;
  std::vector<const Commit*> commits_;
  std::vector<std::string> newest_instants_;  // For each commit, the greatest instant up to it.
  std::string horizon_;
};

// Whether the commit only rearranges rows.
bool is_service(const Commit& commit);

// Remembers which data files exist, a partition's listing at a time. For one thread at a time.
class StoredFiles {
 public:
  StoredFiles(storage::Storage& storage, std::string table_path) : storage_(&storage), path_(std::move(table_path)) {}

  bool has_all(const FileSlice& slice);
  bool has_all(const SlicesByPartition& partitions);

 private:
  storage::Storage* storage_;
  std::string path_;
  std::map<std::string, std::vector<storage::Entry>> listings_;
};

// The instant of the oldest snapshot from which on no file is missing.
std::string oldest_whole_snapshot(const History& history, StoredFiles& files);

}  // namespace tarn::timeline
