// Presents an attached Hive Metastore to DuckDB as a catalog, with its databases as schemas.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "metastore/client.h"
#include "sql/access/row_rules.h"
#include "sql/lake_context.h"

namespace tarn::sql {

inline constexpr const char* kHiveType = "hive";

duckdb::unique_ptr<duckdb::Catalog> hive_catalog(duckdb::AttachedDatabase& database, std::shared_ptr<LakeContext> lake,
                                                 catalog::Remote remote);

// What a table's rules are kept under. The schema `main` stands for the database `default`.
catalog::Object hive_object(const catalog::Remote& remote, const std::string& schema, const std::string& name);

bool is_hudi(const metastore::Table& table);
// Throws Denied if the lake has rules of its own for those files.
std::string hudi_path(duckdb::ClientContext& context, const metastore::Table& listed);

// Empty if there is no such table.
std::optional<Columns> find_hive_columns(duckdb::ClientContext& context, const LakeContext& lake,
                                         const catalog::Remote& remote, const std::string& schema,
                                         const std::string& name);

}  // namespace tarn::sql
