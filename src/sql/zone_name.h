// Time zones as DuckDB names them.
#pragma once

#include <string>

namespace tarn::sql {

// DuckDB has no offsets, but it has a zone for each whole hour. Throws Unsupported for another offset.
std::string duckdb_zone(const std::string& name);

}  // namespace tarn::sql
