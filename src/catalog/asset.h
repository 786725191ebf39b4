// What is known of one table or view, wherever it lies.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "catalog/access_rules.h"

namespace tarn::catalog {

inline constexpr const char* kLakeSource = "lake";
// Starts the `database` of what was found in a folder. No other name can have a colon.
inline constexpr std::string_view kFolderPrefix = "folder:";
inline constexpr std::int64_t kDayMs = 86'400'000;
inline constexpr std::int64_t kUsageDays = 30;

struct AssetColumn {
  bool operator==(const AssetColumn&) const = default;

  std::string name;
  std::string type;
  std::string comment;
  bool is_key = false;
  bool is_partition = false;
};

// What a harvest finds. A count of -1 is unknown.
struct Facts {
  bool operator==(const Facts&) const = default;
  Object object() const { return {database, name}; }

  std::string database;
  std::string name;
  std::string source;
  std::string kind;  // "table", "view" or "materialized view".
  std::string format;
  std::string location;
  std::string comment;
  std::string problem;  // Why it could not be read. What else was known of it then stays.
  std::vector<AssetColumn> columns;
  std::int64_t rows = -1;
  std::int64_t bytes = -1;
  std::int64_t files = -1;
  std::int64_t logs = -1;
  std::int64_t log_bytes = -1;
  std::int64_t changed_ms = 0;
};

struct ColumnProfile {
  std::int64_t nulls = 0;
  std::int64_t distinct = -1;
  std::string minimum;
  std::string maximum;
  std::string suggested_tag;
};

struct Profile {
  std::int64_t time_ms = 0;
  std::int64_t rows = 0;
  std::map<std::string, ColumnProfile> columns;  // By their names in lower case.
};

struct Asset {
  Facts facts;
  std::string owner;
  std::string description;
  std::vector<std::string> tags;
  std::int64_t stale_after_ms = 7 * kDayMs;  // 0 for never.
  Profile profile;
  std::map<std::int64_t, std::int64_t> reads;   // By day since 1970.
  std::map<std::string, std::int64_t> readers;  // When each last read it.
  std::int64_t last_read_ms = 0;
  std::int64_t first_seen_ms = 0;
  std::int64_t first_event = 0;  // Earlier ones are of a namesake.
  bool is_gone = false;          // Its source lists it no longer. What people said of it waits for its return.
};

// One line of the feed of metadata.
struct AssetEvent {
  std::int64_t number = 0;
  std::int64_t time_ms = 0;
  Object object;
  std::string kind;
  std::string column;
  std::string detail;
  std::string actor;
};

}  // namespace tarn::catalog
