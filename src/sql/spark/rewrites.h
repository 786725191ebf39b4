// Spark's functions that become other expressions, chosen by the types of their arguments.
#pragma once

#include <duckdb/function/scalar_function.hpp>
#include <vector>

namespace tarn::sql::spark {

std::vector<duckdb::ScalarFunction> rewritten_functions();

}  // namespace tarn::sql::spark
