// The table function behind every read of a lake table, and `hudi_query`.
#pragma once

#include <duckdb/function/table_function.hpp>
#include <memory>
#include <vector>

#include "changes/latest_state.h"
#include "sql/access/guard.h"
#include "sql/access/guarded_scan.h"
#include "sql/lake_context.h"

namespace tarn::sql {

// A hidden column with each row's table::Address, for the statements that change rows.
inline constexpr const char* kAddressColumn = "_tarn_address";

struct LakeInfo : duckdb::TableFunctionInfo {
  explicit LakeInfo(std::shared_ptr<LakeContext> context) : lake(std::move(context)) {}
  std::shared_ptr<LakeContext> lake;
};

// A snapshot, fixed when the statement is bound.
struct ScanBinding : duckdb::TableFunctionData {
  ScanBinding(std::shared_ptr<LakeContext> owner, Pinned bound)
      : lake(std::move(owner)), env(std::move(bound.env)), snapshot(std::move(bound.snapshot)) {}

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<ScanBinding>(*this); }
  bool Equals(const FunctionData& other) const override;
  bool SupportStatementCache() const override { return false; }
  std::int64_t estimate_rows() const;

  std::shared_ptr<LakeContext> lake;
  std::shared_ptr<Env> env;
  std::shared_ptr<const timeline::Snapshot> snapshot;
  ReadMode mode = ReadMode::Snapshot;
  std::shared_ptr<const changes::LatestState> only;  // Null for all of the snapshot's rows.
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry;
  std::vector<Condition> planned_filter;  // For EXPLAIN and estimates. The scan itself prunes by what it is given.
  std::vector<Condition> hints;           // It may skip rows that fail these, and need not.
  std::string name;                       // As `database.name`, if it is the whole table as it is now.
  std::string view;                       // The materialized view that it reads in place of other tables.
};

duckdb::TableFunction scan_function();
// A table that the user may read.
struct Readable {
  std::shared_ptr<table::Table> table;
  std::optional<catalog::Object> object;  // None for one that is read by its path.
};

// The table that a function's first argument names. No argument may be null.
Readable open_argument(duckdb::ClientContext& context, const duckdb::TableFunctionBindInput& input);

ScanRules scan_rules(duckdb::ClientContext& context, const Readable& source, const timeline::Snapshot& snapshot);

// Makes the function being bound a scan.
duckdb::unique_ptr<duckdb::FunctionData> bind_scan(duckdb::ClientContext& context,
                                                   duckdb::TableFunctionBindInput& input, const Readable& source,
                                                   duckdb::unique_ptr<ScanBinding> binding,
                                                   duckdb::vector<duckdb::LogicalType>& types,
                                                   duckdb::vector<std::string>& names);

// The five `_hoodie_` columns and the address, which `*` leaves out.
duckdb::virtual_column_map_t meta_columns();

// The column's position in the table's full schema; -1 for the address, and for the stand-in that DuckDB reads to count
// rows.
int full_schema_position(duckdb::column_t column);
bool is_address(duckdb::column_t column);

// hudi_query(table [, 'snapshot' | 'read_optimized'] [, as_of => ...])
duckdb::TableFunctionSet hudi_query_function(std::shared_ptr<LakeContext> lake);

// An instant or a time, from a string, a number, a date or a timestamp.
std::string to_as_of(const duckdb::Value& value, const timeline::TableConfig& config);

}  // namespace tarn::sql
