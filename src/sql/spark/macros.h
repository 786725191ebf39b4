// Spark's functions that are short expressions in DuckDB's SQL.
#pragma once

#include <duckdb/catalog/default/default_functions.hpp>
#include <span>

namespace tarn::sql::spark {

// The overloads of a name are adjacent.
std::span<const duckdb::DefaultMacro> macros();

}  // namespace tarn::sql::spark
