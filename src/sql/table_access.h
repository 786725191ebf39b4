// For the server's work on a table that is no statement. Call these within Session::run_as_statement.
#pragma once

#include <cstdint>
#include <string>

#include "catalog/lineage.h"
#include "catalog/rights.h"
#include "sql/session.h"
#include "tarn/options.h"

namespace tarn::sql {

bool is_administrator(Session& session);
void require_root_administrator(Session& session, const char* purpose);

// `name` or `database.name`, as both.
std::pair<std::string, std::string> split_table_name(const std::string& table);

// Throws unless the session's user may so write the table, or create it if it is missing.
table::TableName authorize_load(Session& session, const std::string& table, Operation operation,
                                std::int64_t size_bytes);
// The same for a table that must exist.
std::shared_ptr<table::Table> authorize_upsert(Session& session, const std::string& table, std::int64_t size_bytes);
void adopt_table(Session& session, const table::TableName& name);

// The columns that an INSERT into the table fills. `table` is spelt as in SQL.
std::vector<ResultColumn> insert_columns(Session& session, const std::string& table);

// The lineage of a query's columns, as those of the table. It is not run.
std::vector<catalog::Edge> edges_of_query(Session& session, const std::string& query,
                                          const std::shared_ptr<table::Table>& table);

struct Reading {
  std::shared_ptr<table::Table> table;
  catalog::Object object;
  catalog::Restriction restriction;
};

// Throws unless the user may read some of the table.
Reading authorize_reading(Session& session, const std::string& table);

}  // namespace tarn::sql
