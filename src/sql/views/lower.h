// From relations to a plan that DuckDB can optimize and run.
#pragma once

#include <duckdb/planner/logical_operator.hpp>

#include "sql/lake_context.h"
#include "sql/views/relation.h"

namespace tarn::sql::views {

// Whether it holds no Other.
bool can_run(const Rel& relation);

// The plan's columns have this table index. Without any, it has one that is null. Held rows must outlive it.
duckdb::unique_ptr<duckdb::LogicalOperator> to_plan(duckdb::Binder& binder, const Rel& relation, duckdb::idx_t index);

// All of a table's own columns, and then these meta columns.
Rel table_relation(duckdb::ClientContext& context, const ScanBinding& scan, const std::vector<std::string>& meta = {});

}  // namespace tarn::sql::views
