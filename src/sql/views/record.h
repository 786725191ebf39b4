// What a view's commit says of itself, and whether its sources have changed since.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "catalog/definitions.h"
#include "changes/change_range.h"
#include "table/directory.h"

namespace tarn::sql::views {

// In the commit's metadata.
inline constexpr const char* kRecordKey = "tarn.view";

struct SourceMark {
  static SourceMark of(const timeline::Snapshot& source);
  bool operator==(const SourceMark&) const = default;

  std::string instant;   // Of the source's last commit.
  std::string position;  // That commit's completion.
  std::string columns;   // Changes with them.
};

struct Record {
  // Nothing unless the table's last change was a refresh of this view.
  static std::optional<Record> of(const timeline::Snapshot& table, const std::string& view_id);
  std::string text() const;

  std::string view_id;
  std::string plan;                           // A digest of what the query meant.
  std::map<std::string, SourceMark> sources;  // By `database.name`.
  std::string doubt;                          // Why it can be out of date even if those have not changed.
  std::string method;                         // "incremental" or "full".
  std::string reason;
  std::int64_t time_ms = 0;
  std::int64_t duration_ms = 0;
};

// How far a source has moved on from a mark.
struct Lag {
  Lag(const std::shared_ptr<const timeline::Snapshot>& source, const SourceMark& mark);
  bool is_none() const { return commits == 0 && break_reason.empty(); }

  std::string break_reason;  // Why the change feed cannot lead from there to here.
  std::int64_t commits = 0;
  std::int64_t rows = 0;      // Roughly, that they changed.
  std::int64_t since_ms = 0;  // When the first of them completed.
  std::optional<changes::ChangeRange> range;
};

// Null if the table is gone, or holds the view no longer.
std::shared_ptr<table::Table> table_of(table::Directory& directory, const catalog::MaterializedView& view);
// The table in which a view that aggregates keeps its groups. It lies within the view's own.
std::string groups_folder(const std::string& view_path);

// Whether it is known to lack a commit of one of its sources, or to have been changed by something else.
bool is_behind(table::Directory& directory, const std::optional<Record>& record);

}  // namespace tarn::sql::views
