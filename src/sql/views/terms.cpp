#include "sql/views/terms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <numeric>
#include <set>

namespace tarn::sql::views {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using Owned = duckdb::unique_ptr<Expression>;
using Kind = Relation::Kind;

Term term_in(const Owned& child) { return child->Cast<duckdb::BoundColumnRefExpression>().binding.column_index; }

// Its children are terms already.
void put_in_order(Expression& node) {
  const auto sort = [](duckdb::vector<Owned>& children, std::ptrdiff_t first) {
    std::ranges::sort(children.begin() + first, children.end(), {}, term_in);
  };
  if (node.GetExpressionClass() == ExpressionClass::BOUND_COMPARISON) {
    auto& comparison = node.Cast<duckdb::BoundComparisonExpression>();
    if (term_in(comparison.left) <= term_in(comparison.right)) return;
    std::swap(comparison.left, comparison.right);
    node.SetExpressionTypeUnsafe(duckdb::FlipComparisonExpression(node.GetExpressionType()));
  } else if (node.GetExpressionClass() == ExpressionClass::BOUND_CONJUNCTION) {
    sort(node.Cast<duckdb::BoundConjunctionExpression>().children, 0);
  } else if (node.GetExpressionType() == ExpressionType::COMPARE_IN ||
             node.GetExpressionType() == ExpressionType::COMPARE_NOT_IN) {
    sort(node.Cast<duckdb::BoundOperatorExpression>().children, 1);
  } else if (node.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION && node.return_type.IsNumeric()) {
    auto& call = node.Cast<duckdb::BoundFunctionExpression>();
    if ((call.function.name != "+" && call.function.name != "*") || call.children.size() != 2 ||
        term_in(call.children[0]) <= term_in(call.children[1]))
      return;
    std::swap(call.children[0], call.children[1]);
    std::swap(call.function.arguments[0], call.function.arguments[1]);
  }
}

}  // namespace

Term Terms::of(const Expression& expression, const Resolve& resolve) {
  if (const auto at = as_column(expression)) return resolve(*at);
  Owned node = expression.Copy();
  duckdb::ExpressionIterator::EnumerateChildren(
      *node, [&](Owned& child) { child = column(0, of(*child, resolve), child->return_type)->Copy(); });
  put_in_order(*node);
  const std::string text = node->ToString() + " " + node->return_type.ToString();
  for (auto [known, end] = expressions_.equal_range(text); known != end; ++known) {
    if (known->second.first->Equals(*node)) return known->second.second;
  }
  return expressions_.emplace(text, std::pair(Expr(std::move(node)), count()))->second.second;
}

Term Terms::column_of(const Relation& relation, std::size_t index, std::size_t place) {
  const Meaning& meaning = study(relation);
  return named(fmt::format("column {} of {} at {}", meaning.columns.at(index), meaning.rows, place));
}

const Terms::Meaning& Terms::study(const Relation& relation) {
  if (const auto known = meanings_.find(&relation); known != meanings_.end()) return known->second;
  const bool is_unordered = relation.kind == Kind::Select || relation.kind == Kind::Group;
  std::vector<std::size_t> order(relation.inputs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rows_at = [&](std::size_t input) { return rows_of(*relation.inputs[input]); };
  if (is_unordered) std::ranges::stable_sort(order, {}, rows_at);
  const Resolve resolve = [&](Column at) {
    return column_of(*relation.inputs[at.table_index], at.column_index,
                     std::ranges::find(order, at.table_index) - order.begin());
  };
  const auto terms_of = [&](const Exprs& expressions, bool sorts) {
    std::vector<Term> terms;
    for (const Expr& expression : expressions) terms.push_back(of(*expression, resolve));
    if (sorts) std::ranges::sort(terms);
    return fmt::format("{}", terms);
  };

  Meaning meaning;
  std::string text = fmt::format("{} {} {}", static_cast<int>(relation.kind), static_cast<int>(relation.join),
                                 relation.path + relation.detail);
  if (!relation.doubt.empty()) text += fmt::format(" alone {}", fmt::ptr(&relation));
  for (const std::size_t input : order) text += fmt::format(" {}", rows_at(input));
  text += terms_of(relation.conditions, relation.kind != Kind::Other);
  text += terms_of({relation.outputs.begin(), relation.outputs.begin() + std::ptrdiff_t(relation.keys)}, true);
  meaning.rows = named(text);
  std::size_t made = 0;
  for (std::size_t i = 0; i < relation.types.size(); ++i) {
    std::string own = relation.types[i].ToString();
    if (relation.kind == Kind::Table) {
      own += " named " + relation.columns[i];
    } else if (relation.kind == Kind::Join) {
      const std::size_t width = relation.inputs[0]->types.size();
      own += fmt::format(" is {}", resolve(i < width ? Column(0, i) : Column(1, i - width)));
    } else if (relation.kind == Kind::Union) {
      for (const std::size_t input : order) own += fmt::format(" or {}", resolve(Column(input, i)));
    } else if (i < relation.outputs.size() && relation.outputs[i]) {
      own += fmt::format(" is {}", of(*relation.outputs[i], resolve));
    } else {
      own += fmt::format(" number {}", made++);
    }
    meaning.columns.push_back(named(own));
  }
  return meanings_[&relation] = std::move(meaning);
}

}  // namespace tarn::sql::views
