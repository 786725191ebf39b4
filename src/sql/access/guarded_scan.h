// Applies policies and masks inside a scan, so that no expression of the user's ever meets a hidden row or value.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <set>

#include "sql/access/row_rules.h"

namespace tarn::sql {

struct ScanRules {
  std::shared_ptr<const RowRules> rows;      // Null where nothing is restricted.
  std::set<duckdb::column_t> shown_virtual;  // The other virtual columns read as null.
};

// Wraps `inner` and its `data`, unless nothing is restricted. The result has the shown columns, and tells the planner
// and EXPLAIN nothing about the table.
duckdb::TableFunction guard_scan(duckdb::TableFunction inner, duckdb::unique_ptr<duckdb::FunctionData>& data,
                                 const ScanRules& rules);

}  // namespace tarn::sql
