// Presents an attached database to DuckDB as a catalog. It connects only when a statement names it.
#pragma once

#include <duckdb/storage/storage_extension.hpp>
#include <memory>
#include <optional>

#include "sql/lake_context.h"
#include "sql/remote/remotes.h"

namespace tarn::sql {

inline constexpr const char* kRemoteType = "tarn_remote";

duckdb::shared_ptr<duckdb::StorageExtension> remote_storage_extension(std::shared_ptr<LakeContext> lake);

// Names match whatever their case, unless that leaves a choice. `main` is the connection's own schema.
std::optional<connectors::Shape> find_remote_table(Remote& remote, const connectors::TablePath& wanted);

}  // namespace tarn::sql
