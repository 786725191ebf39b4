// The parts of Spark's INSERT, UPDATE and MERGE that DuckDB's grammar lacks.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "sql/statements/parser.h"

namespace tarn::sql {

struct SparkClauses {
  bool overwrites = false;
  PartitionSpec partition;
};

// Gives the statement without them. A column to assign such as `t.address.city` becomes one quoted name.
std::pair<std::string, SparkClauses> take_spark_clauses(std::string_view statement);

}  // namespace tarn::sql
