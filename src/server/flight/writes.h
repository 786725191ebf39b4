// Statements that come with Arrow rows: values for parameters, and bulk ingestion.
#pragma once

#include <arrow/flight/sql/server.h>

#include <optional>
#include <string>
#include <vector>

#include "server/client.h"

namespace tarn::server::flight {

sql::Input receive_rows(arrow::flight::FlightMessageReader& reader, std::int64_t limit_bytes);

// Calls `use` with each row as arguments.
void for_each_row(const sql::Input& rows, const std::function<void(const std::vector<Argument>&)>& use);

// These return the number of rows changed. A statement runs once for each row of values, all in one commit.
std::int64_t update_for_each(Client& client, const std::string& statement, const sql::Input& values);
std::int64_t ingest(Client& client, const arrow::flight::sql::StatementIngest& command, const sql::Input& rows);

}  // namespace tarn::server::flight
