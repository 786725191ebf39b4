// The `files` listing of Hudi's metadata table, which Spark trusts in place of storage. It is itself a merge-on-read
// table of one file group. tarn never reads data by it, but keeps it current. docs/format.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "timeline/file_name.h"
#include "timeline/head.h"
#include "timeline/metadata_records.h"
#include "timeline/snapshot.h"

namespace tarn::timeline {

inline constexpr const char* kMetadataFolder = ".hoodie/metadata";
inline constexpr const char* kFilesPartition = "files";

// As it stood when it was opened.
class MetadataTable {
 public:
  struct File : FileName {
    std::string name;
  };

  // Empty unless Hudi's readers would use it.
  static std::optional<MetadataTable> open(storage::Storage& storage, const std::string& table_path,
                                           const TableConfig& config);

  const TableConfig& layout() const { return layout_; }
  const Timeline& timeline() const { return timeline_; }
  const std::vector<File>& files() const { return files_; }  // Oldest first.
  std::string file_path(const std::string& name) const;

  // What a compaction at the time `until` would merge.
  FileSlice slice(const std::string& until = "A") const;
  // The first time at which a compaction takes this file in.
  std::string position_of(const File& file) const;
  // Without what instants that are pending on `data` have added.
  FileSizes read(const FileSlice& slice, const Timeline& data) const;

  // These are relative to the data table.
  std::vector<Publication> commit(const std::string& time, const FileSizes& changes, const StepContext& step) const;
  Publication instant_file(Instant instant, State state, std::string bytes, const StepContext& step) const;
  static std::string relative_path(const std::string& name);

 private:
  MetadataTable(storage::Storage& storage, const std::string& table_path, int version);

  std::string next_log_name(const std::string& time) const;

  storage::Storage* storage_;
  std::string path_;
  TableConfig layout_;
  Timeline timeline_;
  std::vector<File> files_;
};

// The listed files that `stored`, which must be the later of the two, lacks: as changes that remove them.
FileSizes vanished_files(const FileSizes& listed, const Listing& stored);

// What must be published before `files`, so that the metadata table agrees with them.
std::vector<Publication> mirror_in_metadata(Env& env, const std::string& table_path, const StepContext& step,
                                            const std::vector<Publication>& files);

}  // namespace tarn::timeline
