// Spark's common functions, which docs/functions.md lists.
#pragma once

namespace duckdb {
class DatabaseInstance;
}

namespace tarn::sql {

// Call before the database's first query.
void register_spark_functions(duckdb::DatabaseInstance& database);

}  // namespace tarn::sql
