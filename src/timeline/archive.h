// What a reader needs from the archived timeline.
#pragma once

#include <map>
#include <memory>
#include <optional>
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

// The names of data files by partition path.
using Listing = std::map<std::string, std::vector<std::string>>;

struct Archive {
  bool has(std::string_view instant) const {
    return completions.contains(instant) || commits.contains(instant) || carried.contains(instant);
  }
  // The newest archived write's instant; empty if there is none.
  std::string last_write() const;

  // Completion time by instant time, from version 8 on, where it decides which slice a log belongs to.
  std::map<std::string, std::string, std::less<>> completions;

  // The newest writes, up to a limit. They name files that must exist, so that a lost one is noticed.
  Commits commits;
  bool is_cut = false;  // Whether a version 6 archive has older commits than those, or once had.

  // Older commits, without their files, from a checkpoint that no longer fits.
  Commits carried;

  // Set where this comes from a checkpoint. The commits up to that position have only what still matters of them.
  std::optional<std::string> checkpoint_horizon;
};

Archive read_archive(storage::Storage& storage, const std::string& table_path, const TableConfig& config);

// The archive's files. Version 6 has numbered logs, newest first; later ones have Parquet files, named by a manifest.
std::vector<std::pair<std::int64_t, std::string>> numbered_files(storage::Storage& storage, const std::string& folder,
                                                                 std::string_view prefix);
std::vector<std::string> history_files(storage::Storage& storage, const std::string& folder);

inline constexpr const char* kOldArchivePrefix = ".commits_.archive.";

}  // namespace tarn::timeline
