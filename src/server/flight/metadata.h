// The answers to Flight SQL's questions about the catalog, in the schemas that it prescribes.
#pragma once

#include <arrow/flight/sql/server.h>

#include "server/client.h"

namespace tarn::server::flight {

using Batch = std::shared_ptr<arrow::RecordBatch>;

Batch list_catalogs();
Batch list_table_types();
Batch list_schemas(Client& client, const arrow::flight::sql::GetDbSchemas& wanted);
Batch list_tables(Client& client, const arrow::flight::sql::GetTables& wanted);
Batch list_primary_keys(Client& client, const arrow::flight::sql::TableRef& table);

void register_sql_info(arrow::flight::sql::FlightSqlServerBase& service);

}  // namespace tarn::server::flight
