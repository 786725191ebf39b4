// A table's columns at one instant, and how to find them in older files. Immutable.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/avro_schema.h"
#include "timeline/config.h"

namespace tarn::timeline {

// The first five columns of every data file, in this order.
enum MetaColumn : std::uint8_t { kCommitTime, kCommitSeqno, kRecordKey, kPartitionPath, kFileName, kMetaColumnCount };
inline constexpr std::array<const char*, kMetaColumnCount> kMetaColumns = {
    "_hoodie_commit_time", "_hoodie_commit_seqno", "_hoodie_record_key", "_hoodie_partition_path", "_hoodie_file_name"};
inline constexpr const char* kIsDeletedColumn = "_hoodie_is_deleted";
inline constexpr const char* kOperationColumn = "_hoodie_operation";

// Hudi's "schema on read" gives each column an identity that survives renames. A list or a map has one child.
struct ColumnId {
  int id = -1;
  std::string name;
  std::vector<ColumnId> children;
  int key_id = -1;  // Of a map's keys, in its child.

  const ColumnId* child_named(std::string_view wanted) const;
  const ColumnId* child_with_id(int wanted) const;
};

// The commit metadata that holds the columns' identities.
inline constexpr const char* kInternalSchemaKey = "latest_schema";

// The result's own id is the greatest ever given.
ColumnId parse_column_ids(std::string_view internal_schema);

// The schemas of a history file, by the instant from which each holds.
std::map<std::string, ColumnId> parse_schema_history(std::string_view text);

struct TableSchema {
  TableSchema(std::string avro_json, const TableConfig& config);

  // Null where columns go by name alone.
  const ColumnId* current_ids() const { return history.empty() ? nullptr : &ids; }
  const ColumnId* ids_at(const std::string& instant) const;

  void set_ids(std::string internal_schema);

  std::string json;       // As commits record it, without meta columns.
  std::string file_json;  // As log blocks record it.
  format::avro::TypePtr file_type;
  std::shared_ptr<arrow::Schema> data;
  std::shared_ptr<arrow::Schema> full;  // The meta columns, then `data`.

  ColumnId ids;
  std::map<std::string, ColumnId> history;
  std::string ids_json;  // These two as stored, to carry forward.
  std::string history_json;

  // Tells schemas apart in cache keys.
  std::string fingerprint;
};

}  // namespace tarn::timeline
