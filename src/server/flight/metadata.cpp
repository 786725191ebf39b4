#include "server/flight/metadata.h"

#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/config.h>

#include <algorithm>

#include "base/error.h"
#include "sql/tokens.h"

namespace tarn::server::flight {
namespace {

namespace fs = arrow::flight::sql;
using fs::SqlSchema;

Batch to_batch(const std::shared_ptr<arrow::Schema>& schema, const TextRows& rows) {
  arrow::ArrayVector columns;
  for (const auto& field : schema->fields()) {
    arrow::BinaryBuilder texts;
    for (const auto& row : rows) check(texts.AppendOrNull(row.at(columns.size())));
    const auto bytes = unwrap(texts.Finish());
    columns.push_back(field->type()->id() == arrow::Type::BINARY
                          ? bytes
                          : unwrap(arrow::compute::Cast(*unwrap(bytes->View(arrow::utf8())), field->type())));
  }
  return arrow::RecordBatch::Make(schema, std::ssize(rows), columns);
}

TextRows ask(Client& client, const std::string& query, const std::vector<std::optional<std::string>>& values) {
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (const auto& value : values) arguments.push_back({value, "VARCHAR"});
  const Bound bound = server::bind(query, arguments);
  Answer answer = client.run(bound.statement, bound.parameters);
  TextRows all;
  for (TextRows rows; !(rows = answer.next_text(TextStyle::Plain, TextStyle::Plain)).empty();)
    std::ranges::move(rows, std::back_inserter(all));
  return all;
}

// Empty for a table that the user may write and not read.
std::string schema_bytes(Client& client, const std::string& database, const std::string& table) {
  auto schema = arrow::schema(arrow::FieldVector());
  try {
    schema = client.describe(fmt::format("FROM tarn.{}.{}", sql::quote_name(database), sql::quote_name(table)))
                 .shape->schema();
  } catch (const Refusal&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): one table must not hide the others, and a query says why.
  }
  return unwrap(arrow::ipc::SerializeSchema(*schema))->ToString();
}

}  // namespace

Batch list_catalogs() { return to_batch(SqlSchema::GetCatalogsSchema(), {{"tarn"}}); }
Batch list_table_types() { return to_batch(SqlSchema::GetTableTypesSchema(), {{"TABLE"}, {"VIEW"}}); }

Batch list_schemas(Client& client, const fs::GetDbSchemas& wanted) {
  return to_batch(SqlSchema::GetDbSchemasSchema(),
                  ask(client,
                      "SELECT 'tarn', database FROM tarn_databases() WHERE 'tarn' LIKE coalesce($1, '%') "
                      "AND database ILIKE coalesce($2, '%') ORDER BY 2",
                      {wanted.catalog, wanted.db_schema_filter_pattern}));
}

Batch list_tables(Client& client, const fs::GetTables& wanted) {
  TextRows rows = ask(client,
                      "SELECT 'tarn', database, table_name, CASE kind WHEN 'view' THEN 'VIEW' ELSE 'TABLE' END "
                      "FROM tarn_tables() WHERE 'tarn' LIKE coalesce($1, '%') AND database ILIKE coalesce($2, '%') "
                      "AND (table_name ILIKE coalesce($3, '%')) ORDER BY 2, 3",
                      {wanted.catalog, wanted.db_schema_filter_pattern, wanted.table_name_filter_pattern});
  // `_` is a wildcard, so a client that asks for one table by name takes the first.
  std::ranges::stable_partition(rows, [&](const auto& row) { return row[2] == wanted.table_name_filter_pattern; });
  std::erase_if(rows, [&](const auto& row) {
    return !wanted.table_types.empty() && std::ranges::count(wanted.table_types, lower(*row[3]), lower) == 0;
  });
  if (!wanted.include_schema) return to_batch(SqlSchema::GetTablesSchema(), rows);
  for (auto& row : rows) row.emplace_back(schema_bytes(client, *row[1], *row[2]));
  return to_batch(SqlSchema::GetTablesSchemaWithIncludedSchema(), rows);
}

Batch list_primary_keys(Client& client, const fs::TableRef& table) {
  return to_batch(
      SqlSchema::GetPrimaryKeysSchema(),
      ask(client,
          "SELECT 'tarn', database, table_name, column_name, key_position, table_name || '_pkey' "
          "FROM tarn_columns() WHERE key_position IS NOT NULL AND lower(database) = lower(coalesce($1, database)) "
          "AND lower(table_name) = lower($2) ORDER BY 2, 5",
          {table.db_schema, table.table}));
}

void register_sql_info(fs::FlightSqlServerBase& service) {
  using Info = fs::SqlInfoOptions;
  service.RegisterSqlInfo(Info::FLIGHT_SQL_SERVER_NAME, std::string("tarn"));
  service.RegisterSqlInfo(Info::FLIGHT_SQL_SERVER_VERSION, std::string(TARN_VERSION));
  service.RegisterSqlInfo(Info::FLIGHT_SQL_SERVER_ARROW_VERSION, std::string(ARROW_VERSION_STRING));
  service.RegisterSqlInfo(Info::SQL_IDENTIFIER_QUOTE_CHAR, std::string("\""));
  service.RegisterSqlInfo(Info::FLIGHT_SQL_SERVER_TRANSACTION, std::int32_t{Info::SQL_SUPPORTED_TRANSACTION_NONE});
  for (const auto offered :
       {Info::FLIGHT_SQL_SERVER_SQL, Info::FLIGHT_SQL_SERVER_BULK_INGESTION, Info::SQL_DDL_SCHEMA, Info::SQL_DDL_TABLE})
    service.RegisterSqlInfo(offered, true);
  for (const auto lacking :
       {Info::FLIGHT_SQL_SERVER_READ_ONLY, Info::FLIGHT_SQL_SERVER_SUBSTRAIT, Info::FLIGHT_SQL_SERVER_CANCEL,
        Info::FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, Info::SQL_DDL_CATALOG})
    service.RegisterSqlInfo(lacking, false);
}

}  // namespace tarn::server::flight
