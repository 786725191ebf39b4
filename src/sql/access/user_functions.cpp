#include "sql/access/user_functions.h"

#include <array>

#include "sql/access/guard.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using duckdb::LogicalType;

constexpr duckdb::DefaultMacro macro(const char* name, bool counts, const char* body) {
  return {DEFAULT_SCHEMA, name, {"masked", counts ? "kept" : nullptr}, {}, body};
}

// Unlike Hive's, these hide letters that have no case too, such as a Chinese name's.
constexpr std::array kMacros = {
    macro("mask", false,
          R"(regexp_replace(regexp_replace(regexp_replace(masked::VARCHAR, '\p{Lu}', 'X', 'g'),
             '[\p{Ll}\p{Lo}\p{Lm}\p{Lt}]', 'x', 'g'), '\p{N}', 'n', 'g'))"),
    macro("mask_hash", false, "sha256(masked::VARCHAR)"),
    macro("mask_first_n", true, "mask(left(masked::VARCHAR, kept)) || substr(masked::VARCHAR, kept + 1)"),
    macro("mask_show_first_n", true, "left(masked::VARCHAR, kept) || mask(substr(masked::VARCHAR, kept + 1))"),
    macro("mask_last_n", true, "mask_show_first_n(masked, greatest(length(masked::VARCHAR) - kept, 0))"),
    macro("mask_show_last_n", true, "mask_first_n(masked, greatest(length(masked::VARCHAR) - kept, 0))"),
};

const Guard& guard_of(duckdb::ExpressionState& state) {
  return called_by_duckdb([&]() -> const Guard& { return Guard::of(state.GetContext()); });
}

void current_user(duckdb::DataChunk& /*arguments*/, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const Guard& guard = guard_of(state);
  result.Reference(duckdb::Value(guard.is_owner() ? "owner" : guard.account().user));
}

void is_member(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  const Guard& guard = guard_of(state);
  duckdb::UnaryExecutor::Execute<duckdb::string_t, bool>(
      arguments.data[0], result, arguments.size(),
      [&](duckdb::string_t role) { return guard.has_role(role.GetString()); });
}

}  // namespace

std::vector<duckdb::ScalarFunction> user_functions() {
  std::vector<duckdb::ScalarFunction> functions = {
      duckdb::ScalarFunction("is_member", {LogicalType::VARCHAR}, LogicalType::BOOLEAN, is_member)};
  for (const char* name : {"current_user", "session_user", "user", "current_role"})
    functions.push_back(duckdb::ScalarFunction(name, {}, LogicalType::VARCHAR, current_user));
  for (auto& function : functions) function.SetStability(duckdb::FunctionStability::CONSISTENT_WITHIN_QUERY);
  return functions;
}

std::span<const duckdb::DefaultMacro> mask_macros() { return kMacros; }

}  // namespace tarn::sql
