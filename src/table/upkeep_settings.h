// The settings of the table services, under Hudi's names. docs/maintenance.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "timeline/config.h"

namespace tarn::table {

struct UpkeepSettings {
  explicit UpkeepSettings(const timeline::TableConfig& config);

  // What a writer does after its commit.
  bool compacts;
  bool clusters;
  bool cleans;
  bool archives;

  std::int64_t max_file_bytes;
  std::int64_t small_file_bytes;
  std::optional<std::int64_t> compaction_logs;
  std::vector<std::string> sort_columns;

  // With none of these, the cleaner follows its own rule.
  std::optional<std::int64_t> retained_commits;
  std::optional<std::int64_t> retained_hours;
  std::optional<std::int64_t> retained_versions;

  std::int64_t min_active_commits;
  std::int64_t max_active_commits;
  std::optional<std::int64_t> partition_days;
};

bool is_upkeep_setting(const std::string& name);
// Returns the value as it is to be stored.
std::string check_upkeep_setting(const std::string& name, const std::string& value);

}  // namespace tarn::table
