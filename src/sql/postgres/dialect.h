// Turns the spellings with which PostgreSQL's clients query its catalog into DuckDB's.
#pragma once

#include <string>
#include <string_view>

#include "tarn/options.h"

namespace tarn::sql {

// A statement that names nothing of that catalog stays as it is. `settings`, by their names in lower case, are what
// current_setting() gives, and `version` among them what version() does.
std::string from_postgres_dialect(std::string_view statement, const Properties& settings);

}  // namespace tarn::sql
