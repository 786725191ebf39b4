// DuckDB's pushed-down filters: what they let a scan skip, and their application to rows.
#pragma once

#include <duckdb/planner/table_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <optional>
#include <string>
#include <vector>

#include "tarn/options.h"

namespace tarn::sql {

// Nothing for a null, or for a type that has none.
std::optional<Literal> to_literal(const duckdb::Value& value);
bool has_literals(const duckdb::LogicalType& type);

// Adds conditions that the filter implies. What cannot be expressed is left out.
void add_conditions(const duckdb::TableFilter& filter, const std::string& column, std::vector<Condition>& conditions);

// Whether it only compares the column with constants, and so runs nothing of the user's.
bool is_comparison(const duckdb::TableFilter& filter);

// DuckDB does not check a pushed filter again, so every row that a scan gives must pass through it.
// For one thread at a time.
class ChunkFilter {
 public:
  ChunkFilter(duckdb::ClientContext& context, const duckdb::TableFilterSet* filters);

  void apply(duckdb::DataChunk& chunk);

 private:
  struct Test {
    duckdb::idx_t column;
    const duckdb::TableFilter* filter;
    duckdb::unique_ptr<duckdb::TableFilterState> state;
  };

  std::vector<Test> tests_;
};

}  // namespace tarn::sql
