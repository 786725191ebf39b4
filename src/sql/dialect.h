// Turns Spark's spellings into DuckDB's.
#pragma once

#include <string>
#include <string_view>

namespace tarn::sql {

// Mends backticks, the database `default`, `TIMESTAMP AS OF`, `RLIKE`, and calls of functions that are named like
// types. All else, white space too, stays as it is.
std::string to_duckdb_dialect(std::string_view statement);

}  // namespace tarn::sql
