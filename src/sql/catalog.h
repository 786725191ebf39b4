// Presents the lake to DuckDB as a catalog: each database is a schema.
#pragma once

#include <duckdb/storage/storage_extension.hpp>
#include <memory>
#include <string>

#include "sql/lake_context.h"

namespace tarn::sql {

duckdb::shared_ptr<duckdb::StorageExtension> lake_storage_extension(std::shared_ptr<LakeContext> lake);

// The database that bare table names are in.
std::string current_database(duckdb::ClientContext& context);

}  // namespace tarn::sql
