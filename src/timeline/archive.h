// What a reader needs from the archived timeline.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "timeline/commit_metadata.h"
#include "timeline/config.h"

namespace tarn::timeline {

struct Commit {
  Instant instant;
  CommitMetadata metadata;
};

// Keyed by instant time.
using Commits = std::map<std::string, std::shared_ptr<const Commit>, std::less<>>;

struct Archive {
  // Completion time by instant time, from version 8 on, where it decides which slice a log belongs to.
  std::map<std::string, std::string, std::less<>> completions;

  // The newest writes, up to a limit. They name files that must exist, so that a lost one is noticed.
  Commits commits;
  bool is_cut = false;  // Whether a version 6 archive has older commits than those, or once had.
};

Archive read_archive(storage::Storage& storage, const std::string& table_path, const TableConfig& config);

}  // namespace tarn::timeline
