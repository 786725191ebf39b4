#include "sql/spark/rewrites.h"

#include <algorithm>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/bound_case_expression.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_operator_expression.hpp>
#include <span>

#include "sql/spark/native.h"

namespace tarn::sql::spark {
namespace {

using Context = duckdb::ClientContext;
using duckdb::LogicalType;
using Type = duckdb::LogicalTypeId;

template <class... Items>
Expressions list_of(Items... items) {
  Expressions list;
  (list.push_back(std::move(items)), ...);
  return list;
}

Expression call(Context& context, const std::string& name, Expressions arguments) {
  duckdb::ErrorData error;
  auto bound = duckdb::FunctionBinder(context).BindScalarFunction(DEFAULT_SCHEMA, name, std::move(arguments), error);
  if (!bound) error.Throw();
  return bound;
}

Expression cast(Context& context, Expression value, const LogicalType& type) {
  return duckdb::BoundCastExpression::AddCastToType(context, std::move(value), type);
}

Expression apply(duckdb::ExpressionType operation, const LogicalType& type, Expressions operands) {
  auto result = duckdb::make_uniq<duckdb::BoundOperatorExpression>(operation, type);
  result->children = std::move(operands);
  return result;
}

LogicalType common_type(Context& context, const LogicalType& a, const LogicalType& b) {
  const auto are = [&](Type one, const auto& other) {
    return (a.id() == one && other(b)) || (b.id() == one && other(a));
  };
  if (are(Type::VARCHAR, [](const LogicalType& type) { return !type.IsNested(); })) return Type::VARCHAR;
  if (are(Type::DECIMAL, [](const LogicalType& type) { return type.IsFloating(); })) return Type::DOUBLE;
  return LogicalType::MaxLogicalType(context, a, b);
}

// Gives the values one type. Text wins, whereas DuckDB would read it as the other type.
LogicalType unify(Context& context, std::span<Expression> values) {
  LogicalType type = Type::SQLNULL;
  for (const Expression& value : values) type = common_type(context, type, value->return_type);
  for (Expression& value : values) {
    if (value->return_type == type) continue;
    value = type == Type::VARCHAR ? call(context, "string", list_of(std::move(value)))
                                  : cast(context, std::move(value), type);
  }
  return type;
}

Expression nvl(Context& context, Expressions arguments) {
  const LogicalType type = unify(context, arguments);
  return apply(duckdb::ExpressionType::OPERATOR_COALESCE, type, std::move(arguments));
}

Expression nvl2(Context& context, Expressions arguments) {
  unify(context, std::span(arguments).subspan(1));
  auto test = apply(duckdb::ExpressionType::OPERATOR_IS_NOT_NULL, Type::BOOLEAN, list_of(std::move(arguments[0])));
  return duckdb::make_uniq<duckdb::BoundCaseExpression>(std::move(test), std::move(arguments[1]),
                                                        std::move(arguments[2]));
}

Expression array(Context& context, Expressions arguments) {
  unify(context, arguments);
  return call(context, "list_value", std::move(arguments));
}

Expression named_struct(Context& context, Expressions arguments) {
  if (arguments.size() % 2 != 0) throw duckdb::BinderException("named_struct takes pairs of a name and a value");
  Expressions fields;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const auto name = arguments[i]->IsFoldable() ? duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[i])
                                                 : duckdb::Value();
    if (name.IsNull() || name.type() != Type::VARCHAR) {
      throw duckdb::BinderException("the names in named_struct must be constant text");
    }
    fields.push_back(std::move(arguments[i + 1]));
    fields.back()->SetAlias(name.ToString());
  }
  return call(context, "struct_pack", std::move(fields));
}

Expression map_of_pairs(Context& context, Expressions arguments) {
  if (arguments.size() % 2 != 0) throw duckdb::BinderException("map takes pairs of a key and a value");
  Expressions keys;
  Expressions values;
  for (std::size_t i = 0; i < arguments.size(); ++i) (i % 2 == 0 ? keys : values).push_back(std::move(arguments[i]));
  return call(context, "map", list_of(array(context, std::move(keys)), array(context, std::move(values))));
}

Expression size(Context& context, Expressions arguments) {
  const char* counter = arguments[0]->return_type.id() == Type::MAP ? "cardinality" : "array_length";
  return nvl(context, list_of(cast(context, call(context, counter, std::move(arguments)), Type::INTEGER),
                              duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::INTEGER(-1))));
}

Expression element_at(Context& context, Expressions arguments) {
  return call(context, "list_extract", std::move(arguments));
}

// DuckDB's date_add is its `+`, which keeps every pair of types that it has a meaning for.
Expression date_add(Context& context, Expressions arguments) {
  const LogicalType& start = arguments[0]->return_type;
  const LogicalType& step = arguments[1]->return_type;
  const bool adds_days = step.IsIntegral() || step == Type::SQLNULL;
  const bool is_sparks = adds_days && !start.IsNumeric() && start != Type::INTERVAL;
  return call(context, is_sparks ? "dateadd" : "+", std::move(arguments));
}

Expression unix_timestamp(Context& context, Expressions arguments) {
  if (arguments.empty()) arguments.push_back(call(context, "get_current_timestamp", {}));
  return call(context, "to_unix_timestamp", std::move(arguments));
}

// The dialect spells `a DIV b` as `a // [] // b`, which binds as tightly. The first step puts `a` in a list.
Expression dividend(Context& context, Expressions arguments) {
  return call(context, "list_value", list_of(std::move(arguments[0])));
}

Expression whole_quotient(Context& context, Expressions arguments) {
  auto first = duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BIGINT(1));
  Expression left = call(context, "list_extract", list_of(std::move(arguments[0]), std::move(first)));
  Expression right = std::move(arguments[1]);
  const auto is_whole = [](const Expression& value) {
    return value->return_type.IsIntegral() || value->return_type == Type::SQLNULL;
  };
  if (!is_whole(left) || !is_whole(right)) {
    // `//` divides these as doubles. Without the remainder, the cast's rounding mends any error of that.
    Expression rest = call(context, "%", list_of(left->Copy(), right->Copy()));
    left = call(context, "-", list_of(std::move(left), std::move(rest)));
  }
  return cast(context, call(context, "//", list_of(std::move(left), std::move(right))), Type::BIGINT);
}

template <Expression (*Rewrite)(Context&, Expressions)>
duckdb::ScalarFunction define(const char* name, duckdb::vector<LogicalType> parameters, Type more = Type::INVALID) {
  duckdb::ScalarFunction function(name, std::move(parameters), Type::ANY, nullptr);
  function.varargs = more;
  function.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  function.SetBindExpressionCallback([](duckdb::FunctionBindExpressionInput& input) {
    require_known_types(input.children);
    return Rewrite(input.context, std::move(input.children));
  });
  return function;
}

}  // namespace

std::vector<duckdb::ScalarFunction> rewritten_functions() {
  constexpr Type kAny = Type::ANY;
  return {
      define<nvl>("nvl", {kAny, kAny}),
      define<nvl2>("nvl2", {kAny, kAny, kAny}),
      define<array>("array", {}, kAny),
      define<named_struct>("named_struct", {kAny, kAny}, kAny),
      define<map_of_pairs>("map_of_pairs", {kAny, kAny}, kAny),
      define<size>("size", {kAny}),
      define<element_at>("element_at", {LogicalType::LIST(kAny), Type::BIGINT}),
      define<dividend>("//", {kAny, LogicalType::LIST(kAny)}),
      define<whole_quotient>("//", {LogicalType::LIST(kAny), kAny}),
      define<date_add>("date_add", {kAny, kAny}),
      define<unix_timestamp>("unix_timestamp", {}),
      define<unix_timestamp>("unix_timestamp", {kAny}),
      define<unix_timestamp>("unix_timestamp", {kAny, kAny}),
  };
}

}  // namespace tarn::sql::spark
