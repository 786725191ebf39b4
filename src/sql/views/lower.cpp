#include "sql/views/lower.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/error.h"
#include "sql/scan_function.h"

namespace tarn::sql::views {
namespace {

using duckdb::make_uniq;
using Plan = duckdb::unique_ptr<duckdb::LogicalOperator>;
using Owned = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;
using Kind = Relation::Kind;

std::pair<duckdb::column_t, duckdb::LogicalType> meta_column(const std::string& name) {
  for (const auto& [id, found] : meta_columns()) {
    if (found.name == name) return {id, found.type};
  }
  fail(ErrorKind::Internal, "a view reads the unknown column {}", name);
}

// The plans of a relation's inputs.
struct Inputs {
  Inputs(duckdb::Binder& binder, const Relation& relation) {
    for (const Rel& input : relation.inputs) {
      indexes.push_back(binder.GenerateTableIndex());
      plans.push_back(to_plan(binder, input, indexes.back()));
    }
  }

  Owned bind(const Exprs& expressions) const {
    Owned bound;
    for (const Expr& expression : substitute(expressions, [&](Column at, const auto& type) {
           return column(indexes.at(at.table_index), at.column_index, type);
         }))
      bound.push_back(expression->Copy());
    return bound;
  }

  Plan joined(const Exprs& conditions) {
    Plan all;
    for (Plan& plan : plans)
      all = all ? duckdb::LogicalCrossProduct::Create(std::move(all), std::move(plan)) : std::move(plan);
    if (conditions.empty()) return all;
    auto filter = make_uniq<duckdb::LogicalFilter>();
    filter->expressions = bind(conditions);
    filter->AddChild(std::move(all));
    return filter;
  }

  std::vector<duckdb::idx_t> indexes;
  duckdb::vector<Plan> plans;
};

Plan project(duckdb::idx_t index, Owned outputs, Plan rows) {
  if (outputs.empty()) outputs.push_back(constant(duckdb::Value(duckdb::LogicalType::BOOLEAN))->Copy());
  auto projection = make_uniq<duckdb::LogicalProjection>(index, std::move(outputs));
  projection->AddChild(std::move(rows));
  return projection;
}

Plan renumber(duckdb::idx_t index, const Types& types, Plan rows) {
  Owned outputs;
  const auto bindings = rows->GetColumnBindings();
  for (std::size_t i = 0; i < types.size(); ++i)
    outputs.push_back(make_uniq<duckdb::BoundColumnRefExpression>(types[i], bindings[i]));
  return project(index, std::move(outputs), std::move(rows));
}

Plan scan(duckdb::Binder& binder, const Relation& table) {
  const arrow::Schema& schema = *table.scan->snapshot->schema->data;
  const Columns all = sql::columns_of(binder.context, schema.fields());
  auto get = make_uniq<duckdb::LogicalGet>(binder.GenerateTableIndex(), scan_function(), table.scan->Copy(), all.types,
                                           all.names, meta_columns());
  for (const std::string& name : table.columns) {
    const int position = schema.GetFieldIndex(name);
    get->AddColumnId(position >= 0 ? position : meta_column(name).first);
  }
  return get;
}

Plan grouped(duckdb::Binder& binder, const Relation& relation, Inputs& inputs) {
  const auto first = relation.outputs.begin() + static_cast<std::ptrdiff_t>(relation.keys);
  const duckdb::idx_t index = binder.GenerateTableIndex();
  auto made = make_uniq<duckdb::LogicalAggregate>(index, binder.GenerateTableIndex(),
                                                  inputs.bind({first, relation.outputs.end()}));
  made->groups = inputs.bind({relation.outputs.begin(), first});
  made->AddChild(inputs.joined(relation.conditions));
  return made;
}

Plan outer_join(duckdb::Binder& binder, const Relation& relation, Inputs& inputs) {
  auto all = make_uniq<duckdb::BoundConjunctionExpression>(duckdb::ExpressionType::CONJUNCTION_AND);
  all->children = inputs.bind(relation.conditions);
  while (all->children.size() < 2) all->children.push_back(constant(duckdb::Value::BOOLEAN(true))->Copy());
  return duckdb::LogicalComparisonJoin::CreateJoin(binder.context, relation.join, duckdb::JoinRefType::REGULAR,
                                                   std::move(inputs.plans[0]), std::move(inputs.plans[1]),
                                                   std::move(all));
}

}  // namespace

bool can_run(const Rel& relation) {
  bool runs = true;
  walk(relation, [&](const Relation& part) { runs = runs && part.kind != Kind::Other; });
  return runs;
}

Plan to_plan(duckdb::Binder& binder, const Rel& relation, duckdb::idx_t index) {
  Inputs inputs(binder, *relation);
  const Types& types = relation->types;
  switch (relation->kind) {
    case Kind::Table:
      return renumber(index, types, scan(binder, *relation));
    case Kind::Rows:
      return renumber(index, types,
                      make_uniq<duckdb::LogicalColumnDataGet>(binder.GenerateTableIndex(), types, *relation->rows));
    case Kind::Select:
      return project(index, inputs.bind(relation->outputs), inputs.joined(relation->conditions));
    case Kind::Group:
      return renumber(index, types, grouped(binder, *relation, inputs));
    case Kind::Join:
      return renumber(index, types, outer_join(binder, *relation, inputs));
    case Kind::Union:
      return make_uniq<duckdb::LogicalSetOperation>(index, types.size(), std::move(inputs.plans),
                                                    duckdb::LogicalOperatorType::LOGICAL_UNION, true);
    default:
      fail(ErrorKind::Internal, "a view cannot run {}", relation->name);
  }
}

Rel table_relation(duckdb::ClientContext& context, const ScanBinding& scan, const std::vector<std::string>& meta) {
  const Columns own = sql::columns_of(context, scan.snapshot->schema->data->fields());
  Relation made{.kind = Kind::Table, .types = own.types, .path = scan.snapshot->path, .columns = own.names};
  made.scan = std::make_shared<ScanBinding>(scan);
  for (const std::string& name : meta) {
    made.columns.push_back(name);
    made.types.push_back(meta_column(name).second);
  }
  return std::make_shared<Relation>(std::move(made));
}

}  // namespace tarn::sql::views
