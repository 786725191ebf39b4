// Reads a table of an attached database, with one query that does what it can of the statement's work.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>

#include "sql/remote/remotes.h"

namespace tarn::sql {

// A session setting. False makes each scan fetch the whole table.
inline constexpr const char* kPushdownSetting = "tarn_pushdown";

struct RemoteBinding : duckdb::TableFunctionData {
  RemoteBinding(std::shared_ptr<Remote> source, connectors::Shape table, duckdb::TableCatalogEntry& owner)
      : remote(std::move(source)), shape(std::move(table)), entry(owner) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<RemoteBinding>(*this); }
  bool SupportStatementCache() const override { return false; }

  std::shared_ptr<Remote> remote;
  connectors::Shape shape;
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry;
  std::vector<std::string> filters;
  std::optional<std::uint64_t> limit;
  std::string shown;  // The query, for EXPLAIN.
};

arrow::FieldVector fields_of(const connectors::Shape& shape);
// Lets count(*) ask for no column.
duckdb::virtual_column_map_t no_column();

duckdb::TableFunction remote_scan_function();
// Hands limits to the scans beneath them.
duckdb::OptimizerExtension remote_optimizer();

}  // namespace tarn::sql
