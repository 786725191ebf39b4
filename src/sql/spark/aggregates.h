// Spark's aggregates. Each turns into one of DuckDB's when it is bound, so DISTINCT, FILTER and OVER work.
#pragma once

#include <duckdb/function/aggregate_function.hpp>
#include <vector>

namespace tarn::sql::spark {

std::vector<duckdb::AggregateFunction> aggregate_functions();

}  // namespace tarn::sql::spark
