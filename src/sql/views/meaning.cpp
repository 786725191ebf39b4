#include "sql/views/meaning.h"

#include <fmt/format.h>

#include <algorithm>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/expression/bound_function_expression.hpp>

#include "base/error.h"
#include "slice/key_columns.h"
#include "sql/scan_function.h"
#include "sql/view_query.h"
#include "sql/views/aggregates.h"
#include "sql/views/delta.h"
#include "sql/views/groups.h"
#include "sql/views/lift.h"

namespace tarn::sql::views {
namespace {

using duckdb::LogicalType;
using Id = duckdb::LogicalTypeId;
using Kind = Relation::Kind;
using Plan = duckdb::unique_ptr<duckdb::LogicalOperator>;

// A table has no order.
void drop_last_order(Plan& plan) {
  using Step = duckdb::LogicalOperatorType;
  if (plan->type == Step::LOGICAL_PROJECTION || plan->type == Step::LOGICAL_MATERIALIZED_CTE)
    drop_last_order(plan->children.back());
  if (plan->type == Step::LOGICAL_ORDER_BY) plan = std::move(plan->children[0]);
}

bool is_kept_whole(const LogicalType& type) {
  const auto kept = {Id::BOOLEAN, Id::DECIMAL, Id::FLOAT,     Id::DOUBLE,      Id::VARCHAR,
                     Id::BLOB,    Id::DATE,    Id::TIMESTAMP, Id::TIMESTAMP_TZ};
  return (type.IsIntegral() && type.id() != Id::UHUGEINT) || std::ranges::count(kept, type.id()) > 0;
}

bool uses_zone(const duckdb::Expression& expression) {
  const auto has_zone = [](const duckdb::Expression& part) {
    return duckdb::TypeVisitor::Contains(part.return_type, Id::TIMESTAMP_TZ);
  };
  const bool converts = expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST ||
                        expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION;
  return (converts && (has_zone(expression) || any_part(expression, has_zone))) || any_part(expression, uses_zone);
}

// DuckDB binds a reference to the session into the functions that sort a list, and into casts to JSON.
bool holds_session(const duckdb::Expression& expression) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const std::string& name = expression.Cast<duckdb::BoundFunctionExpression>().function.name;
    if (name.ends_with("_sort") || name.ends_with("grade_up")) return true;
  }
  const bool is_cast = expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST;
  return (is_cast && expression.return_type.IsJSONType()) || any_part(expression, holds_session);
}

bool any_expression(const Relation& relation, bool (*test)(const duckdb::Expression&)) {
  const auto passes = [&](const Expr& each) { return each && test(*each); };
  return std::ranges::any_of(relation.conditions, passes) || std::ranges::any_of(relation.outputs, passes);
}

std::string text_of(const Relation& relation, std::map<const Relation*, std::size_t>& numbers) {
  std::string text =
      fmt::format("{} {} {} {} {} {}", static_cast<int>(relation.kind), relation.keys, static_cast<int>(relation.join),
                  relation.name, relation.detail, tarn::join(relation.columns, ","));
  for (const Rel& input : relation.inputs) text += fmt::format(" of {}", numbers.at(input.get()));
  for (const LogicalType& type : relation.types) text += " " + type.ToString();
  for (const Expr& condition : relation.conditions) text += " if " + condition->ToString();
  for (const Expr& output : relation.outputs) text += " as " + (output ? output->ToString() : "");
  numbers.emplace(&relation, numbers.size());
  return text + "\n";
}

}  // namespace

Meaning::Meaning(const SideSession& session, const catalog::MaterializedView& view) {
  catalog::View plain{view.object.database, view.object.name, view.query, view.home};
  const auto bind = [&] {
    query = view_query(session.request().names(), plain);
    return session.bind(query->Copy());
  };
  BoundQuery bound = bind();
  // As for other views, a `*` keeps the columns that it had.
  if (!view.outputs.empty() && bound.names != view.outputs) {
    plain.outputs = view.outputs;
    bound = bind();
  }
  names = bound.names;
  duckdb::ClientContext& context = session.context();
  trace = sql::trace(context, *bound.plan);
  drop_last_order(bound.plan);
  whole = lift(context, *bound.plan).at(bound.plan.get());

  // Some functions keep arguments out of their text, so the query's own counts too.
  std::string text = view.zone + view.query;
  std::map<const Relation*, std::size_t> numbers;
  walk(whole, [&](const Relation& part) {
    text += text_of(part, numbers);
    if (part.scan) sources[part.name] = part.scan;
    if (doubt.empty()) doubt = part.doubt;
    needs_zone = needs_zone || any_expression(part, uses_zone);
    needs_session = needs_session || any_expression(part, holds_session);
  });
  digest = fmt::format("{:016x}", +slice::hash_key(text).high);

  obstacle = obstacle_in(whole);
  if (whole->inputs.size() > 1 || whole->inputs[0]->kind != Kind::Group) return;
  const Rel counted = with_counts(context, whole->inputs[0]);
  const std::string below = obstacle_in(Grouping(counted).body);
  if (below.empty() && std::ranges::all_of(counted->types, is_kept_whole)) {
    groups = counted;
    whole = with_inputs(whole, {groups});
    obstacle.clear();
  } else if (!obstacle.empty()) {
    obstacle = below.empty() ? "it has a group or an aggregate of a type that a table would change" : below;
  }
}

Exprs stored_values(duckdb::ClientContext& context, const Rel& relation, const Rel& table) {
  Exprs values = columns_of(table);
  values.resize(relation->types.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const LogicalType& wanted = relation->types[i];
    if (!values[i] || values[i]->return_type == wanted) continue;
    const LogicalType& stored = values[i]->return_type;
    const bool was_widened = wanted.IsIntegral() && (stored.IsIntegral() || stored.id() == Id::DECIMAL);
    const bool was_text = wanted.id() == Id::VARCHAR && stored.id() == Id::VARCHAR;
    values[i] = was_widened || was_text ? cast(context, values[i], wanted) : nullptr;
  }
  return values;
}

}  // namespace tarn::sql::views
