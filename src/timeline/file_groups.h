// Every data file that a snapshot knows of, by file group, and the slices that they make at any time. Immutable.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "timeline/file_name.h"
#include "timeline/snapshot.h"

namespace tarn::timeline {

using SlicesByPartition = std::map<std::string, std::vector<FileSlice>>;

// The snapshot must outlive this. Commits name the files; its listing supplies those of archived commits, and old logs.
class FileGroups {
 public:
  explicit FileGroups(const Snapshot& snapshot);

  // The snapshot's own slices, oldest first.
  SlicesByPartition current() const;
  // As time travel reads them, which goes by instants. Empty: the latest.
  SlicesByPartition as_of(const std::string& time) const;

  // As they stood once every commit up to this position had completed. A group that was not live has no files.
  FileSlice slice_at(const std::string& partition, const std::string& file_id, std::string_view position) const;
  SlicesByPartition all_at(std::string_view position) const;

  // What no snapshot from some position on needs of a group: every file, or those of the slices before an instant.
  struct Cutoff {
    bool covers(const Snapshot& snapshot, const FileName& file) const;

    bool is_replaced = false;
    std::string first_kept;
    std::string since;  // The position from which on that holds.
  };
  // Only the groups that have such files. With `versions`, so many of a group's newest slices are kept as well.
  std::map<GroupId, Cutoff> cutoffs(std::string_view position, std::size_t versions = 1) const;

 private:
  struct File {
    DataFile file;
    FileName parsed;
  };
  struct Group {
    std::vector<File> bases;  // By instant.
    std::map<std::string, File> logs;
    std::string replaced_by;
  };

  void add_file(const std::string& partition, DataFile file, FileName parsed);
  void add_commit(const Commit& commit);
  void add_listing();
  template <class Counts>
  FileSlice slice_of(const Group& group, const Counts& counts, bool ends_at_next_base) const;
  template <class Slice>
  SlicesByPartition collect(const Slice& slice_of_group) const;

  const Snapshot* snapshot_;
  std::map<std::string, std::unordered_map<std::string, Group>> groups_;
};

}  // namespace tarn::timeline
