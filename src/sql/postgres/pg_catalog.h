// As much of PostgreSQL's catalog as its clients ask for, as views of what the user may see.
#pragma once

#include <duckdb.hpp>

namespace tarn::sql {

// Each view and macro is made when a query first names it, in place of DuckDB's.
void register_pg_catalog(duckdb::DatabaseInstance& database);

}  // namespace tarn::sql
