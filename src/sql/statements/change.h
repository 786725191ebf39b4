// INSERT, UPDATE, DELETE and MERGE on a lake table. Each becomes a query whose rows stream into one transaction.
#pragma once

#include <duckdb/parser/query_node.hpp>
#include <memory>

#include "sql/statements/request.h"
#include "sql/statements/spark_clauses.h"

namespace tarn::sql {

struct Change {
  duckdb::unique_ptr<duckdb::SQLStatement> statement;
  SparkClauses clauses;
  table::TableName target;
};

// Null for any other statement, and for a change to one of DuckDB's own tables.
std::shared_ptr<const Change> to_change(const Request& request, const duckdb::SQLStatement& statement,
                                        const SparkClauses& clauses);

Reply run_change(const Request& request, const Change& change);

// What the change reads.
duckdb::unique_ptr<duckdb::SQLStatement> query_of_change(const Request& request, const Change& change);

// With the parameters of `origin`, and its text for errors to point at.
duckdb::unique_ptr<duckdb::SelectStatement> to_query(duckdb::unique_ptr<duckdb::QueryNode> node,
                                                     const duckdb::SQLStatement& origin);

}  // namespace tarn::sql
