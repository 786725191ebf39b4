// Turns Spark's spellings into DuckDB's.
#pragma once

#include <string>
#include <string_view>

namespace tarn::sql {

// Mends backticks, the database `default`, `TIMESTAMP AS OF`, and the operators, literals and clauses that
// docs/functions.md lists. All else, white space too, stays as it is.
std::string to_duckdb_dialect(std::string_view statement);

}  // namespace tarn::sql
