// The functions that policies and masks are written with.
#pragma once

#include <duckdb/catalog/default/default_functions.hpp>
#include <duckdb/function/scalar_function.hpp>
#include <span>
#include <vector>

namespace tarn::sql {

// current_user and is_member.
std::vector<duckdb::ScalarFunction> user_functions();

// Hive's masks.
std::span<const duckdb::DefaultMacro> mask_macros();

}  // namespace tarn::sql
