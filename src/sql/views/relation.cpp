#include "sql/views/relation.h"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <map>
#include <set>

namespace tarn::sql::views {

using duckdb::BoundColumnRefExpression;
using duckdb::Expression;
using duckdb::ExpressionIterator;
using Kind = Relation::Kind;

Expr column(std::size_t input, std::size_t index, const duckdb::LogicalType& type) {
  return std::make_shared<BoundColumnRefExpression>(type, Column(input, index));
}

Exprs columns_of(const Rel& relation, std::size_t input) {
  Exprs all;
  for (const auto& type : relation->types) all.push_back(column(input, all.size(), type));
  return all;
}

Expr constant(duckdb::Value value) { return std::make_shared<duckdb::BoundConstantExpression>(std::move(value)); }

Expr cast(duckdb::ClientContext& context, const Expr& value, const duckdb::LogicalType& type) {
  return duckdb::BoundCastExpression::AddCastToType(context, value->Copy(), type);
}

Expr aggregate(duckdb::ClientContext& context, const std::string& name, const Expr& argument) {
  auto& entry = duckdb::Catalog::GetSystemCatalog(context).GetEntry<duckdb::AggregateFunctionCatalogEntry>(
      context, DEFAULT_SCHEMA, argument ? name : "count_star");
  duckdb::vector<duckdb::unique_ptr<Expression>> arguments;
  if (argument) arguments.push_back(argument->Copy());
  auto function = entry.functions.GetFunctionByArguments(context, argument ? Types{argument->return_type} : Types());
  return duckdb::FunctionBinder(context).BindAggregateFunction(std::move(function), std::move(arguments));
}

std::optional<Column> as_column(const Expression& expression) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) return std::nullopt;
  return expression.Cast<BoundColumnRefExpression>().binding;
}

std::optional<std::pair<Expr, Expr>> as_equality(const Expr& condition) {
  if (condition->GetExpressionType() != duckdb::ExpressionType::COMPARE_EQUAL) return std::nullopt;
  const auto& sides = condition->Cast<duckdb::BoundComparisonExpression>();
  return std::pair(Expr(condition, sides.left.get()), Expr(condition, sides.right.get()));
}

void visit_columns(const Expr& expression, const std::function<void(Column)>& visit) {
  ExpressionIterator::VisitExpression<BoundColumnRefExpression>(*expression,
                                                                [&](const auto& found) { visit(found.binding); });
}

Expr substitute(const Expression& expression, const Substitute& replacement) {
  auto copy = expression.Copy();
  ExpressionIterator::VisitExpressionMutable<BoundColumnRefExpression>(
      copy, [&](const auto& found, auto& place) { place = replacement(found.binding, found.return_type)->Copy(); });
  return copy;
}

Exprs substitute(const Exprs& expressions, const Substitute& replacement) {
  Exprs all;
  all.reserve(expressions.size());
  for (const Expr& expression : expressions) all.push_back(substitute(*expression, replacement));
  return all;
}

bool is_exact(const duckdb::LogicalType& type) {
  using Id = duckdb::LogicalTypeId;
  return !type.IsFloating() && !type.IsNested() && type.id() != Id::INTERVAL && type.id() != Id::TIME_TZ;
}

Rel select(std::vector<Rel> inputs, Exprs conditions, Exprs outputs) {
  Relation made{.inputs = std::move(inputs), .conditions = std::move(conditions), .outputs = std::move(outputs)};
  for (const Expr& output : made.outputs) made.types.push_back(output->return_type);
  return std::make_shared<Relation>(std::move(made));
}

Rel group(std::vector<Rel> inputs, Exprs conditions, Exprs outputs, std::size_t keys) {
  Relation made = *select(std::move(inputs), std::move(conditions), std::move(outputs));
  made.kind = Kind::Group;
  made.keys = keys;
  return std::make_shared<Relation>(std::move(made));
}

Rel join(duckdb::JoinType type, Rel left, Rel right, Exprs conditions) {
  Types types = left->types;
  if (type == duckdb::JoinType::LEFT) types.insert(types.end(), right->types.begin(), right->types.end());
  return std::make_shared<Relation>(Relation{.kind = Kind::Join,
                                             .types = std::move(types),
                                             .inputs = {std::move(left), std::move(right)},
                                             .conditions = std::move(conditions),
                                             .join = type});
}

Rel union_of(std::vector<Rel> inputs) {
  std::erase(inputs, nullptr);
  if (inputs.size() < 2) return inputs.empty() ? nullptr : inputs[0];
  return std::make_shared<Relation>(Relation{Kind::Union, inputs[0]->types, std::move(inputs)});
}

Rel with_inputs(const Rel& relation, std::vector<Rel> inputs) {
  if (inputs == relation->inputs) return relation;
  auto copy = std::make_shared<Relation>(*relation);
  copy->inputs = std::move(inputs);
  return copy;
}

void walk(const Rel& root, const std::function<void(const Relation&)>& visit) {
  std::set<const Relation*> seen;
  const std::function<void(const Relation&)> descend = [&](const Relation& relation) {
    if (!seen.insert(&relation).second) return;
    for (const Rel& input : relation.inputs) descend(*input);
    visit(relation);
  };
  descend(*root);
}

Rel map_tables(const Rel& root, const std::function<Rel(const Rel&)>& replacement) {
  if (root->kind == Kind::Table) return replacement(root);
  std::vector<Rel> inputs = root->inputs;
  for (Rel& input : inputs) input = map_tables(input, replacement);
  return with_inputs(root, std::move(inputs));
}

}  // namespace tarn::sql::views
