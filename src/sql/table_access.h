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
void require_root_administrator(Session& session);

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

struct FeedRange {
  std::string since;  // As positions. Either is empty before the first commit.
  std::string until;
};

// From `since`, which may be "earliest", "latest" or a time too, to the table's last commit.
// Throws if that history is lost. With `is_kept`, `since` came from here, and this throws if the table is another.
FeedRange feed_range(Env& env, const std::shared_ptr<const timeline::Snapshot>& snapshot, const std::string& since,
                     bool is_kept);
// Makes the consumer if it is new.
void move_consumer(Session& session, const std::string& table, const std::string& name, const std::string& position);

}  // namespace tarn::sql
