#include "sql/views/implication.h"

#include <algorithm>
#include <duckdb/planner/expression/list.hpp>

namespace tarn::sql::views {
namespace {

using duckdb::Expression;
using duckdb::Value;
using Type = duckdb::ExpressionType;

bool is_value(const Expression& expression) {
  return expression.GetExpressionType() == Type::VALUE_CONSTANT && !expression.return_type.IsNested() &&
         !expression.Cast<duckdb::BoundConstantExpression>().value.IsNull();
}

// 1 for a lower bound, -1 for an upper one.
int direction(Type comparison) {
  if (comparison == Type::COMPARE_GREATERTHAN || comparison == Type::COMPARE_GREATERTHANOREQUALTO) return 1;
  return comparison == Type::COMPARE_LESSTHAN || comparison == Type::COMPARE_LESSTHANOREQUALTO ? -1 : 0;
}

bool admits(const Bound& bound, const Value& value) {
  const Value& limit = bound.values[0];
  switch (bound.comparison) {
    case Type::COMPARE_GREATERTHAN:
      return value > limit;
    case Type::COMPARE_GREATERTHANOREQUALTO:
      return value >= limit;
    case Type::COMPARE_LESSTHAN:
      return value < limit;
    case Type::COMPARE_LESSTHANOREQUALTO:
      return value <= limit;
    case Type::COMPARE_NOTEQUAL:
      return value != limit;
    default:
      return std::ranges::any_of(bound.values, [&](const Value& listed) { return listed == value; });
  }
}

}  // namespace

std::optional<Bound> Bound::of(const Expression& condition, Terms& terms, const Terms::Resolve& resolve) {
  Type type = condition.GetExpressionType();
  std::vector<const Expression*> operands;
  if (type == Type::COMPARE_IN || type == Type::OPERATOR_IS_NOT_NULL) {
    for (const auto& child : condition.Cast<duckdb::BoundOperatorExpression>().children)
      operands.push_back(child.get());
  } else if (type == Type::COMPARE_EQUAL || type == Type::COMPARE_NOTEQUAL || direction(type) != 0) {
    const auto& sides = condition.Cast<duckdb::BoundComparisonExpression>();
    operands = {sides.left.get(), sides.right.get()};
    if (is_value(*sides.left)) {
      std::swap(operands[0], operands[1]);
      type = duckdb::FlipComparisonExpression(type);
    }
  } else {
    return std::nullopt;
  }
  Bound bound{terms.of(*operands[0], resolve), type == Type::COMPARE_IN ? Type::COMPARE_EQUAL : type};
  for (std::size_t i = 1; i < operands.size(); ++i) {
    if (!is_value(*operands[i]) || operands[i]->return_type != operands[0]->return_type) return std::nullopt;
    bound.values.push_back(operands[i]->Cast<duckdb::BoundConstantExpression>().value);
  }
  return bound;
}

bool Bound::implies(const Bound& other) const {
  if (subject != other.subject) return false;
  if (other.comparison == Type::OPERATOR_IS_NOT_NULL) return true;
  if (comparison == Type::COMPARE_EQUAL)
    return std::ranges::all_of(values, [&](const Value& value) { return admits(other, value); });
  if (direction(comparison) == 0 || direction(comparison) != direction(other.comparison)) return false;
  return admits(other, values[0]) || (comparison == other.comparison && values[0] == other.values[0]);
}

}  // namespace tarn::sql::views
