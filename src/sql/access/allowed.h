// What of DuckDB a guarded engine offers. All else could reach files, other sessions or the engine's own settings.
#pragma once

#include <duckdb.hpp>

namespace tarn::sql {

// Makes every table function that is not listed refuse to bind, wherever it is called from.
void withdraw_functions(duckdb::DatabaseInstance& database);

// Throws Denied unless the statement only reads, or changes what is the session's own.
void confine(duckdb::SQLStatement& statement);

}  // namespace tarn::sql
