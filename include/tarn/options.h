// The plain values that tables, writes and scans take and give.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tarn {

using Properties = std::map<std::string, std::string>;

enum class TableType : std::uint8_t { MergeOnRead, CopyOnWrite };

struct TableOptions {
  std::vector<std::string> key;       // Empty: rows get generated keys and can only be added.
  std::vector<std::string> order_by;  // The greatest value wins. Empty: the latest write wins.
  std::vector<std::string> partition_by;
  TableType type = TableType::MergeOnRead;
  Properties properties;  // See docs/settings.md.
};

enum class Operation : std::uint8_t {
  Upsert,
  Insert,          // No lookup, so it may repeat a key.
  Delete,          // By key. Without an ordering value the delete is unconditional.
  Overwrite,       // Replaces the partitions that the rows fall in.
  OverwriteTable,  // Replaces every partition.
};

// Every row given is counted once, in one of the first five counts.
struct WriteResult {
  std::int64_t inserted = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t superseded = 0;  // Lost to a newer row or delete, stored or in the same write.
  std::int64_t not_found = 0;   // Deletes of keys that the table does not hold.
  std::int64_t partitions_replaced = 0;
  std::int64_t files_written = 0;
  std::int64_t bytes_written = 0;
  std::string instant;
  int retries = 0;               // How often it lost to another writer, and started again.
  bool already_applied = false;  // The table had this batch of its source, so nothing was written.
  std::string upkeep_problem;    // Why a table service failed after the commit, which stands.
};

// Where a write's rows came from: for each partition of the source, its offsets from `from` up to `to`.
struct SourceBatch {
  struct Range {
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  std::string job;
  std::map<std::string, Range> ranges;
};

using Offsets = std::map<std::string, std::int64_t>;

// Dates are days and timestamps are microseconds since 1970.
using Literal = std::variant<bool, std::int64_t, double, std::string>;

enum class Comparison : std::uint8_t { In, Less, LessEqual, Greater, GreaterEqual, IsNull, IsNotNull };

// A test of one top-level column. `In` takes any number of values (one for equality), the null tests none.
struct Condition {
  std::string column;
  Comparison comparison = Comparison::In;
  std::vector<Literal> values;
};

enum class ReadMode : std::uint8_t {
  Snapshot,
  ReadOptimized,  // Base files only: changes still in logs are left out.
};

struct ScanOptions {
  std::optional<std::vector<std::string>> columns;  // Default: all but the `_hoodie_` meta columns.
  std::vector<Condition> filter;                    // All must hold.
  ReadMode mode = ReadMode::Snapshot;
  std::string as_of;  // An instant, or a time such as "2026-03-01 02:00:00" in the timeline's zone. Empty: now.
};

}  // namespace tarn
