// INSERT INTO and INSERT OVERWRITE.
#pragma once

#include "sql/statements/change.h"
#include "sql/statements/partitions.h"
#include "sql/statements/table_write.h"

namespace tarn::sql {

// The query that gives an INSERT's rows, and then the columns that those are for.
duckdb::unique_ptr<duckdb::SelectStatement> insert_query(const Request& request, const duckdb::SQLStatement& statement,
                                                         const arrow::Schema& table, const PartitionValues& constants);
arrow::FieldVector inserted_fields(const duckdb::SQLStatement& statement, const arrow::Schema& table,
                                   const PartitionValues& constants, const Rows& rows);

// Null unless the table is in an attached database.
Reply insert_remotely(const Request& request, const duckdb::SQLStatement& statement);

Filled fill_by_insert(const Request& request, const Change& change, const WriteTarget& target);

// Casts the rows' columns to `fields`, and adds them with the `constants`.
void add_rows(const Request& request, Rows& rows, const arrow::FieldVector& fields, const PartitionValues& constants,
              Operation operation, table::Transaction& transaction);

}  // namespace tarn::sql
