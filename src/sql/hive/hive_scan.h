// Reads an ordinary Parquet or ORC table that a metastore lists.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <string>

#include "base/env.h"
#include "metastore/client.h"
#include "sql/access/row_rules.h"

namespace tarn::sql {

struct HiveBinding : duckdb::TableFunctionData {
  HiveBinding(std::shared_ptr<Env> surroundings, std::string metastore, metastore::Table listed);

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<HiveBinding>(*this); }
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<Env> env;
  std::string address;
  metastore::Table table;
  Columns columns;
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry;
};

duckdb::TableFunction hive_scan_function();

}  // namespace tarn::sql
