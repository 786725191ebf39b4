// From DuckDB's bound plan, before any optimizer has touched it, to relations.
#pragma once

#include <duckdb/planner/logical_operator.hpp>
#include <map>

#include "sql/views/relation.h"

namespace tarn::sql::views {

// For each operator, a Select whose columns are the operator's own.
using Lifted = std::map<const duckdb::LogicalOperator*, Rel>;

Lifted lift(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

// Null unless it reads a snapshot of a lake table, with no access rule in the way.
const ScanBinding* plain_scan(const duckdb::LogicalOperator& step);

// Tries its children, and the body of its lambda, which DuckDB keeps apart from them.
bool any_part(const duckdb::Expression& expression, const std::function<bool(const duckdb::Expression&)>& test);

}  // namespace tarn::sql::views
