// Column types as a Hive Metastore spells them.
#pragma once

#include <duckdb.hpp>

#include "metastore/client.h"
#include "sql/access/row_rules.h"

namespace tarn::sql {

// The partition keys come last. Throws Unsupported for a type that SQL lacks.
Columns hive_columns(const metastore::Table& table);

}  // namespace tarn::sql
