#include "sql/views/narrow.h"

#include <algorithm>
#include <duckdb/planner/expression/list.hpp>

#include "sql/filters.h"
#include "sql/scan_function.h"

namespace tarn::sql::views {
namespace {

using Kind = Relation::Kind;

constexpr std::size_t kMaxValues = 200'000;

// Widening an integer keeps its value.
std::optional<Column> column_under(const duckdb::Expression& expression) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_CAST) return as_column(expression);
  const auto& child = *expression.Cast<duckdb::BoundCastExpression>().child;
  const bool widens =
      expression.return_type == duckdb::LogicalType::BIGINT && child.return_type == duckdb::LogicalType::INTEGER;
  return widens ? as_column(child) : std::nullopt;
}

class Narrowing {
 public:
  explicit Narrowing(std::function<std::optional<std::vector<Literal>>()> find) : find_(std::move(find)) {}

  Rel apply(const Rel& relation, std::size_t index) {
    if (relation->kind == Kind::Table) return hinted(relation, index);
    std::vector<Column> reached;
    if (relation->kind == Kind::Union) {
      for (std::size_t i = 0; i < relation->inputs.size(); ++i) reached.emplace_back(i, index);
    } else if (relation->kind == Kind::Join) {
      if (index < relation->inputs[0]->types.size()) reached.emplace_back(0, index);
    } else if (relation->kind == Kind::Select || (relation->kind == Kind::Group && index < relation->keys)) {
      if (const auto at = column_under(*relation->outputs[index])) reached.push_back(*at);
    }
    std::vector<Rel> inputs = relation->inputs;
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const Column at = reached[i];
      inputs[at.table_index] = apply(inputs[at.table_index], at.column_index);
      // A row of a left join's left side stays whether or not it has a match.
      if (relation->kind != Kind::Join || at.table_index == 0) add_equals(relation->conditions, at, reached);
    }
    return with_inputs(relation, std::move(inputs));
  }

 private:
  static void add_equals(const Exprs& conditions, Column known, std::vector<Column>& reached) {
    for (const Expr& condition : conditions) {
      const auto sides = as_equality(condition);
      const auto left = sides ? column_under(*sides->first) : std::nullopt;
      const auto right = sides ? column_under(*sides->second) : std::nullopt;
      if (!left || !right || left->table_index == right->table_index || (*left != known && *right != known)) continue;
      const Column other = *left == known ? *right : *left;
      if (std::ranges::count(reached, other) == 0) reached.push_back(other);
    }
  }

  Rel hinted(const Rel& table, std::size_t index) {
    if (find_) values_ = std::exchange(find_, nullptr)();
    // Looking up a key costs as much as scanning many rows.
    if (!values_ || (values_->size() > 100 && std::ssize(*values_) * 100 > estimate_rows(table))) return table;
    auto scan = std::make_shared<ScanBinding>(*table->scan);
    scan->hints.push_back({table->columns[index], Comparison::In, *values_});
    auto copy = std::make_shared<Relation>(*table);
    copy->scan = std::move(scan);
    return copy;
  }

  std::function<std::optional<std::vector<Literal>>()> find_;
  std::optional<std::vector<Literal>> values_;
};

}  // namespace

Rel narrow(Workspace& workspace, const Rel& relation, const Expr& subject, const Rel& held, const Expr& values,
           bool nulls_match) {
  const auto at = column_under(*subject);
  if (!at || !has_literals(values->return_type)) return relation;
  Narrowing narrowing([&]() -> std::optional<std::vector<Literal>> {
    const Rel distinct = workspace.hold(group({held}, {}, {values}, 1));
    if (count_of(distinct) > kMaxValues) return std::nullopt;
    std::vector<Literal> literals;
    for (const duckdb::DataChunk& chunk : distinct->rows->Chunks()) {
      for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
        auto literal = to_literal(chunk.GetValue(0, row));
        if (literal) literals.push_back(std::move(*literal));
        if (!literal && nulls_match) return std::nullopt;
      }
    }
    return literals;
  });
  return narrowing.apply(relation, at->column_index);
}

Rel rows_with_keys(Workspace& workspace, Rel relation, const Rel& held, std::size_t keys) {
  constexpr std::size_t kMaxHints = 3;
  Exprs conditions;
  std::size_t hints = 0;
  for (std::size_t i = 0; i < keys; ++i) {
    const Expr own = column(0, i, held->types[i]);
    if (has_literals(held->types[i]) && hints++ < kMaxHints)
      relation = narrow(workspace, relation, own, held, own, true);
    conditions.push_back(std::make_shared<duckdb::BoundComparisonExpression>(
        duckdb::ExpressionType::COMPARE_NOT_DISTINCT_FROM, own->Copy(), column(1, i, held->types[i])->Copy()));
  }
  return keys == 0 ? relation : join(duckdb::JoinType::SEMI, relation, held, conditions);
}

std::int64_t estimate_rows(const Rel& relation) {
  std::int64_t rows = 0;
  walk(relation, [&](const Relation& part) { rows += part.scan ? part.scan->estimate_rows() : 0; });
  return rows;
}

}  // namespace tarn::sql::views
