// DuckDB's file system in a guarded engine. Whatever a statement does, it reaches only the locations granted to its
// user.
#pragma once

#include <duckdb.hpp>
#include <string>

namespace tarn::sql {

// DuckDB itself may use `spill_folder`.
duckdb::unique_ptr<duckdb::FileSystem> guarded_file_system(std::string spill_folder);

bool is_guarded(duckdb::DatabaseInstance& database);

}  // namespace tarn::sql
