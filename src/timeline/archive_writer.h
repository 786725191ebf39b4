// Hudi's archived timeline, instant by instant, in either layout.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "timeline/config.h"
#include "timeline/head.h"

namespace tarn::timeline {

// A completed instant with the bytes of its completed and requested files, in the format of any version.
struct ArchivedInstant {
  Instant instant;
  std::string metadata;
  std::string plan;
};
using ArchivedInstants = std::vector<ArchivedInstant>;

// Gives the whole archive, some instants at a time.
void read_archived_instants(storage::Storage& storage, const std::string& table_path, const TableConfig& config,
                            const std::function<void(const ArchivedInstants&)>& visit);

// Works out the files that add to a table's archive, for a step to publish.
class ArchiveWriter {
 public:
  ArchiveWriter(storage::Storage& storage, const std::string& table_path, const TableConfig& config);

  void add(const ArchivedInstants& instants);
  // Merges ten files of one level into one of the next, if there are so many.
  void merge_level();
  std::vector<Publication> finish();

  // Once those are published: removes what only older manifests name.
  void remove_obsolete() const;

 private:
  void add_file(const std::string& name, std::string bytes);

  storage::Storage* storage_;
  std::string relative_folder_;
  std::string folder_;
  int version_;
  std::int64_t number_ = 0;                    // Of the last manifest, or in version 6 of the last file.
  std::map<std::string, std::int64_t> sizes_;  // Of the live files.
  std::vector<Publication> files_;
};

}  // namespace tarn::timeline
