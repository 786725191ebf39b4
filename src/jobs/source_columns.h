// The columns that one table's events have had so far, and the table that fits them.
#pragma once

#include <arrow/type_fwd.h>

#include <span>
#include <vector>

#include "jobs/event_rows.h"
#include "sources/input_schema.h"
#include "table/schema_change.h"

namespace tarn::jobs {

using Columns = std::vector<sources::InputColumn>;

class SourceColumns {
 public:
  // Types are inferred for the columns without one, but for those that `settled` (which may be null) has.
  void see(const connectors::EventBatch& batch, std::span<const std::uint32_t> events, const arrow::Schema* settled);

  const Columns& columns() const { return columns_; }
  const Names& key() const { return key_; }
  const std::set<std::string>& tables() const { return tables_; }
  bool has_positions() const { return has_positions_; }

 private:
  std::size_t place_of(const std::string& name);

  Columns columns_;
  std::vector<sources::Evidence> evidence_;
  std::map<std::string, std::size_t> places_;
  Names key_;
  std::set<std::string> tables_;
  bool has_positions_ = false;
};

// A key is text, an integer or a date, which every engine spells alike.
void fit_for_key(sources::InputColumn& column, Names& notices);

// New columns, and wider types where the source has widened its own. `notices` gets a sentence for each.
std::vector<table::ColumnChange> column_changes(const Columns& columns, const arrow::Schema& table,
                                                const timeline::TableConfig& config, Names& notices);

}  // namespace tarn::jobs
