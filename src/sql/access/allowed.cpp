#include "sql/access/allowed.h"

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/create_type_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/parser/statement/list.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using duckdb::CatalogType;
using duckdb::StatementType;
using Bound = duckdb::unique_ptr<duckdb::FunctionData>;

// Those that read files do so through the guarded file system, and those that list the catalog see only what the
// user may.
constexpr std::string_view kFunctions =
    " duckdb_columns duckdb_constraints duckdb_databases duckdb_functions duckdb_indexes duckdb_keywords"
    " duckdb_prepared_statements duckdb_schemas duckdb_sequences duckdb_tables duckdb_types duckdb_variables"
    " duckdb_views generate_series glob hudi_query hudi_query_timeline hudi_table_changes json_each json_tree"
    " parquet_file_metadata parquet_metadata parquet_scan parquet_schema pg_timezone_names pragma_collations"
    " pragma_show pragma_table_info pragma_version query query_table range read_blob read_csv read_csv_auto read_files"
    " read_json read_json_auto read_ndjson read_ndjson_auto read_parquet read_text repeat repeat_row sniff_csv"
    " sql_auto_complete summary unnest ";

constexpr std::array kWithdrawnScalars = {"write_log", "json_serialize_plan", "json_deserialize_sql"};

constexpr std::array kSettings = {"timezone",
                                  "calendar",
                                  "schema",
                                  "search_path",
                                  "default_null_order",
                                  "explain_output",
                                  "integer_division",
                                  "tarn_direct_parquet",
                                  "tarn_pushdown",
                                  "tarn_view_rewrite",
                                  "tarn_view_staleness"};

Error refusal(const std::string& what) {
  return {ErrorKind::Denied, fmt::format("permission denied: {} is not offered under access rules", what)};
}

void confine_setting(duckdb::SetStatement& set) {
  if (set.scope == duckdb::SetScope::VARIABLE) return;
  if (set.scope == duckdb::SetScope::GLOBAL || std::ranges::count(kSettings, lower(set.name)) == 0)
    throw refusal("the setting " + set.name);
  set.scope = duckdb::SetScope::SESSION;
}

void confine_creation(const duckdb::CreateInfo& info) {
  // PIVOT makes a type of its own. A macro could take the place of a function.
  const bool is_pivots =
      info.type == CatalogType::TYPE_ENTRY && info.Cast<duckdb::CreateTypeInfo>().name.starts_with("__pivot_enum");
  if (!info.temporary || !(is_pivots || info.type == CatalogType::TABLE_ENTRY || info.type == CatalogType::VIEW_ENTRY))
    throw refusal("this CREATE");
}

}  // namespace

void withdraw_functions(duckdb::DatabaseInstance& database) {
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, DEFAULT_SCHEMA);
  schema.Scan(CatalogType::TABLE_FUNCTION_ENTRY, [](duckdb::CatalogEntry& entry) {
    if (entry.type != CatalogType::TABLE_FUNCTION_ENTRY || entry.name.starts_with("tarn_") ||
        kFunctions.find(" " + entry.name + " ") != std::string_view::npos)
      return;
    for (duckdb::TableFunction& function : entry.Cast<duckdb::TableFunctionCatalogEntry>().functions.functions) {
      function.bind_replace = nullptr;
      function.bind_operator = nullptr;
      function.bind = [](duckdb::ClientContext&, duckdb::TableFunctionBindInput& input,
                         duckdb::vector<duckdb::LogicalType>&, duckdb::vector<std::string>&) -> Bound {
        throw_to_duckdb(refusal(input.table_function.name));
      };
    }
  });
  schema.Scan(CatalogType::SCALAR_FUNCTION_ENTRY, [](duckdb::CatalogEntry& entry) {
    if (std::ranges::count(kWithdrawnScalars, entry.name) == 0) return;
    for (duckdb::ScalarFunction& function : entry.Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions) {
      function.SetBindCallback([](duckdb::ClientContext&, duckdb::ScalarFunction& bound,
                                  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>&) -> Bound {
        throw_to_duckdb(refusal(bound.name));
      });
    }
  });
}

void confine(duckdb::SQLStatement& statement) {
  switch (statement.type) {
    // The lake and attached databases take no change through DuckDB, so these reach only temporary tables.
    case StatementType::INSERT_STATEMENT:
    case StatementType::UPDATE_STATEMENT:
    case StatementType::DELETE_STATEMENT:
    case StatementType::MERGE_INTO_STATEMENT:
    case StatementType::SELECT_STATEMENT:
    case StatementType::CALL_STATEMENT:
    case StatementType::COPY_STATEMENT:
    case StatementType::EXECUTE_STATEMENT:
    case StatementType::TRANSACTION_STATEMENT:
      return;
    case StatementType::EXPLAIN_STATEMENT:
      return confine(*statement.Cast<duckdb::ExplainStatement>().stmt);
    case StatementType::PREPARE_STATEMENT:
      return confine(*statement.Cast<duckdb::PrepareStatement>().statement);
    case StatementType::SET_STATEMENT:
      return confine_setting(statement.Cast<duckdb::SetStatement>());
    case StatementType::CREATE_STATEMENT:
      return confine_creation(*statement.Cast<duckdb::CreateStatement>().info);
    case StatementType::DROP_STATEMENT: {
      const auto kinds = {CatalogType::TABLE_ENTRY, CatalogType::VIEW_ENTRY, CatalogType::PREPARED_STATEMENT};
      if (std::ranges::count(kinds, statement.Cast<duckdb::DropStatement>().info->type) > 0) return;
      throw refusal("this DROP");
    }
    default:
      throw refusal("this kind of statement, " + duckdb::StatementTypeToString(statement.type) + ",");
  }
}

}  // namespace tarn::sql
