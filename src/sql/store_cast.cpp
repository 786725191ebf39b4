#include "sql/store_cast.h"

#include <algorithm>
#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/errors.h"

namespace tarn::sql {
namespace {

using Id = duckdb::LogicalTypeId;

constexpr const char* kFunctionName = "tarn_store_as";

}  // namespace

void refuse_lost_fields(const duckdb::LogicalType& from, const duckdb::LogicalType& to) {
  if (from.id() != to.id()) return;
  if (from.id() == Id::LIST || from.id() == Id::MAP)
    return refuse_lost_fields(duckdb::ListType::GetChildType(from), duckdb::ListType::GetChildType(to));
  if (from.id() != Id::STRUCT || duckdb::StructType::IsUnnamed(from)) return;
  const auto& fields = duckdb::StructType::GetChildTypes(to);
  for (const auto& given : duckdb::StructType::GetChildTypes(from)) {
    const auto match =
        std::ranges::find_if(fields, [&](const auto& field) { return equals_ignoring_case(field.first, given.first); });
    if (match == fields.end())
      fail(ErrorKind::Invalid, "a value has the field {}, which {} lacks", given.first, to.ToString());
    refuse_lost_fields(given.second, match->second);
  }
}

duckdb::unique_ptr<duckdb::ParsedExpression> store_cast(duckdb::unique_ptr<duckdb::ParsedExpression> value,
                                                        const duckdb::LogicalType& type) {
  if (!type.IsNested()) return duckdb::make_uniq<duckdb::CastExpression>(type, std::move(value));
  duckdb::vector<duckdb::unique_ptr<duckdb::ParsedExpression>> arguments;
  arguments.push_back(std::move(value));
  arguments.push_back(duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value(type)));
  return duckdb::make_uniq<duckdb::FunctionExpression>(kFunctionName, std::move(arguments));
}

duckdb::ScalarFunction store_cast_function() {
  duckdb::ScalarFunction function(kFunctionName, {Id::ANY, Id::ANY}, Id::ANY, nullptr);
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetBindExpressionCallback([](duckdb::FunctionBindExpressionInput& input) {
    const duckdb::LogicalType& type = input.children[1]->return_type;
    called_by_duckdb([&] { refuse_lost_fields(input.children[0]->return_type, type); });
    return duckdb::BoundCastExpression::AddCastToType(input.context, std::move(input.children[0]), type);
  });
  return function;
}

}  // namespace tarn::sql
