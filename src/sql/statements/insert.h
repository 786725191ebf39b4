// INSERT INTO and INSERT OVERWRITE.
#pragma once

#include "sql/statements/change.h"
#include "sql/statements/partitions.h"
#include "sql/statements/table_write.h"

namespace tarn::sql {

duckdb::unique_ptr<duckdb::SelectStatement> insert_query(const Request& request, const Change& change,
                                                         const timeline::Snapshot& snapshot);

Filled fill_by_insert(const Request& request, const Change& change, const WriteTarget& target);

// Casts the rows' columns to `fields`, and adds them with the `constants`.
void add_rows(const Request& request, Rows& rows, const arrow::FieldVector& fields, const PartitionValues& constants,
              Operation operation, table::Transaction& transaction);

}  // namespace tarn::sql
