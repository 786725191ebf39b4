// A stored view's query, parsed.
#pragma once

#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include "catalog/names.h"

namespace tarn::sql {

// Bare table names mean what they did when the view was made, whatever the session's database and temporary tables.
duckdb::unique_ptr<duckdb::SelectStatement> view_query(catalog::Names& names, const catalog::View& view);

}  // namespace tarn::sql
