// One table's events as rows in Arrow columns.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "connectors/events.h"
#include "jobs/context.h"

namespace tarn::jobs {

using Names = std::vector<std::string>;

// The ordering field of a table that is fed by Debezium.
inline constexpr const char* kPositionColumn = "_event_position";
bool is_position_column(std::string_view name);  // Hudi Streamer's too.

struct Row {
  std::uint32_t event = 0;
  std::int64_t cells = 0;
  bool is_delete = false;
};

// A value that the event lacks, and that the key's previous row has.
struct Gap {
  std::uint32_t row = 0;
  int column = 0;
};

struct EventRows {
  const connectors::Event& event(std::size_t row) const { return batch->events[rows[row].event]; }

  const connectors::EventBatch* batch = nullptr;
  std::vector<Row> rows;
  std::shared_ptr<arrow::Schema> schema;
  arrow::ArrayVector columns;
  std::vector<Gap> gaps;  // By row.
};

struct RowRules {
  std::shared_ptr<arrow::Schema> schema;
  Names key;  // An update that changes one of these, or of the next, deletes the old row.
  Names partition;
  Names delete_columns;  // All that is read of a delete. Empty: everything.
  Names delete_gaps;     // Those of them for which a delete's null, or Debezium's zero, is a gap.
};

// In the order of the events' positions, if all have one. Events with a bad value go to `bad`, and give no row.
EventRows to_rows(Context& context, const connectors::EventBatch& batch, std::vector<std::uint32_t> events,
                  const RowRules& rules, std::vector<BadEvent>& bad);

// Whether a row whose old values are all known is deleted, or changes one of these columns.
bool vacates_key(const connectors::EventBatch& batch, std::span<const std::uint32_t> events, const Names& key);

// For each row, a text that is equal where the columns are.
std::vector<std::string> row_keys(const arrow::ArrayVector& columns);

}  // namespace tarn::jobs
