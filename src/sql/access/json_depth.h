// DuckDB walks JSON by recursion, so one deep value would overflow the stack and end every user's session.
#pragma once

#include <duckdb.hpp>

namespace tarn::sql {

// Makes the JSON functions refuse values that nest too deeply. A cast to VARIANT cannot be checked, and is refused.
void limit_json_depth(duckdb::DatabaseInstance& database);

}  // namespace tarn::sql
