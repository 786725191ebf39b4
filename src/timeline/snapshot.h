// One committed state of a table: its settings, columns and live files. Immutable.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "timeline/archive.h"
#include "timeline/config.h"
#include "timeline/table_schema.h"
#include "timeline/timeline.h"

namespace tarn::timeline {

using GroupId = std::pair<std::string, std::string>;  // The partition and the file id.

struct DataFile {
  std::string name;
  std::string instant;           // The one in its name.
  std::int64_t size_bytes = -1;  // -1 for a file that was found by listing, and that no known commit names.
  std::int64_t rows = 0;         // An estimate.
  bool may_have_deletes = true;
};

// A file group's current base file, and the logs to merge onto it, in order.
struct FileSlice {
  bool is_empty() const { return !base && logs.empty(); }
  GroupId group() const { return {partition, file_id}; }
  const std::string& instant() const { return base ? base->instant : logs.front().instant; }
  // A file of unknown size counts for nothing.
  std::int64_t base_bytes() const { return base ? std::max<std::int64_t>(base->size_bytes, 0) : 0; }
  std::int64_t log_bytes() const;
  std::vector<std::string> file_names() const;

  std::string partition;
  std::string file_id;
  std::optional<DataFile> base;
  std::vector<DataFile> logs;
};

struct Partition {
  std::vector<FileSlice> slices;  // Oldest first.
  std::string overwritten_at;     // The last instant that replaced it whole, as far as is known.
};

struct Snapshot {
  // Where the commit of this instant stands in completion order; the instant itself if that is not known.
  std::string_view position_of(const std::string& instant) const;

  // Whether a log block of this instant counts.
  bool sees(std::string_view instant) const;

  std::string file_path(const std::string& partition, const DataFile& file) const;
  std::span<const FileSlice> slices(const std::string& partition) const;
  std::string overwritten_at(const std::string& partition) const;
  // Changes whenever the partition's buckets are all replaced.
  std::string bucket_generation(const std::string& partition) const {
    return std::max(overwritten_at(partition), rescaled_at);
  }
  std::string instant_path(const Instant& instant, State state) const;
  // The last commit's; empty if there is none.
  std::string last_position() const;

  std::string path;
  std::shared_ptr<const TableConfig> config;
  std::shared_ptr<const TableSchema> schema;
  std::shared_ptr<const Timeline> timeline;
  std::shared_ptr<const Archive> archive;
  std::shared_ptr<const Listing> listing;  // The files of archived commits, and old logs.
  Commits commits;                         // Those that it sees, archived ones included.
  std::string as_of;                       // Empty for the latest.
  std::map<std::string, Partition> partitions;
  std::string table_overwritten_at;
  std::string rescaled_at;
};

// Fills in the partitions, given the rest.
void assemble_slices(Snapshot& snapshot);

}  // namespace tarn::timeline
