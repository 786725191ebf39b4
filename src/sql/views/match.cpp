#include "sql/views/match.h"

#include <algorithm>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <map>
#include <set>

#include "sql/views/aggregates.h"
#include "sql/views/implication.h"

namespace tarn::sql::views {
namespace {

using duckdb::Expression;
using Kind = Relation::Kind;
using Places = std::vector<std::size_t>;  // For each of the view's inputs, which of the query's it is.

// A table that is joined to itself many times can be paired off in very many ways.
constexpr int kMaxPairings = 120;

enum Progress : std::uint8_t { kFilters = 1, kColumns, kAggregates };

// Columns that equalities make interchangeable.
class Classes {
 public:
  Term find(Term term) const {
    const auto parent = parents_.find(term);
    return parent == parents_.end() ? term : find(parent->second);
  }
  void unite(std::pair<Term, Term> terms) {
    const Term first = find(terms.first);
    const Term second = find(terms.second);
    if (first != second) parents_[first] = second;
  }

 private:
  std::map<Term, Term> parents_;
};

std::string readable(const Expression& expression, const Relation& over);

std::string name_of(const Relation& relation, std::size_t index) {
  if (relation.kind == Kind::Table) return relation.columns[index];
  if (index < relation.outputs.size() && relation.outputs[index]) return readable(*relation.outputs[index], relation);
  if (relation.kind == Kind::Other) return "the result of " + relation.name;
  const std::size_t width = relation.inputs[0]->types.size();
  return index < width ? name_of(*relation.inputs[0], index) : name_of(*relation.inputs[1], index - width);
}

std::string readable(const Expression& expression, const Relation& over) {
  return substitute(expression,
                    [&](Column at, const auto& type) {
                      return std::make_shared<duckdb::BoundColumnRefExpression>(
                          name_of(*over.inputs[at.table_index], at.column_index), type, at);
                    })
      ->ToString();
}

// One pairing of the view's inputs with the query's.
class Attempt {
 public:
  Attempt(duckdb::ClientContext& context, Terms& terms, const Relation& query, const Stored& view, Places places,
          Miss& miss)
      : context_(context),
        terms_(terms),
        query_(query),
        view_(view),
        shape_(*view.shape),
        places_(std::move(places)),
        miss_(miss),
        inputs_({view.table}) {
    for (std::size_t i = 0; i < query.inputs.size(); ++i) {
      if (std::ranges::count(places_, i) > 0) continue;
      others_[i] = inputs_.size();
      inputs_.push_back(query.inputs[i]);
    }
  }

  Rel run() {
    if (!has_all_rows()) return nullptr;
    const bool is_grouped = shape_.kind == Kind::Group;
    for (std::size_t i = 0; i < shape_.outputs.size(); ++i) {
      if (!view_.values[i]) continue;
      const Term term = terms_.of(*shape_.outputs[i], in_view_);
      stored_.emplace(term, view_.values[i]);
      if (!is_grouped || (i < shape_.keys && is_exact(shape_.types[i]))) at_hand_.emplace(term, view_.values[i]);
    }
    if (!express_all(filters_)) return nullptr;
    if (is_grouped) return from_groups();
    // The table's own partitions and key index would find those rows sooner.
    if (query_.inputs.size() == 1 && shape_.inputs[0]->kind == Kind::Table && shape_.conditions.empty() &&
        !filters_.empty()) {
      miss_.note(kAggregates, "it has as many rows as the table");
      return nullptr;
    }
    Exprs outputs = query_.outputs;
    if (!express_all(outputs)) return nullptr;
    return query_.kind == Kind::Group ? group(inputs_, filters_, outputs, query_.keys)
                                      : select(inputs_, filters_, outputs);
  }

 private:
  Term query_column(Column at) const {
    return terms_.column_of(*query_.inputs[at.table_index], at.column_index, at.table_index);
  }
  Term view_column(Column at) const {
    return terms_.column_of(*shape_.inputs[at.table_index], at.column_index, places_[at.table_index]);
  }

  std::optional<std::pair<Term, Term>> equated(const Expr& condition, Term (Attempt::*term)(Column) const) const {
    const auto sides = as_equality(condition);
    if (!sides || !is_exact(sides->first->return_type)) return std::nullopt;
    const auto left = as_column(*sides->first);
    const auto right = as_column(*sides->second);
    if (!left || !right || *left == *right) return std::nullopt;
    return std::pair((this->*term)(*left), (this->*term)(*right));
  }

  // Whether the view's conditions follow from the query's. The rest of those become `filters_`.
  bool has_all_rows() {
    Classes asked;
    for (const Expr& condition : query_.conditions) {
      if (const auto pair = equated(condition, &Attempt::query_column)) asked.unite(*pair);
    }
    Exprs unproven;
    for (const Expr& condition : shape_.conditions) {
      const auto pair = equated(condition, &Attempt::view_column);
      if (pair && asked.find(pair->first) == asked.find(pair->second)) {
        classes_.unite(*pair);
      } else {
        unproven.push_back(condition);
      }
    }
    std::set<Term> applied;
    for (const Expr& condition : unproven) applied.insert(terms_.of(*condition, in_view_));
    std::set<Term> given;
    std::vector<Bound> bounds;
    for (const Expr& condition : query_.conditions) {
      const Term term = *given.insert(terms_.of(*condition, in_query_)).first;
      if (auto bound = Bound::of(*condition, terms_, in_query_)) bounds.push_back(std::move(*bound));
      const auto pair = equated(condition, &Attempt::query_column);
      const bool is_joined =
          pair && pair->first != pair->second && classes_.find(pair->first) == classes_.find(pair->second);
      if (!is_joined && !applied.contains(term)) filters_.push_back(condition);
    }
    return std::ranges::all_of(unproven, [&](const Expr& condition) {
      const auto bound = Bound::of(*condition, terms_, in_view_);
      const bool holds = given.contains(terms_.of(*condition, in_view_)) ||
                         (bound && std::ranges::any_of(bounds, [&](const Bound& own) { return own.implies(*bound); }));
      if (!holds) miss_.note(kFilters, "it has only the rows where " + readable(*condition, shape_));
      return holds;
    });
  }

  // In terms of the stored rows and the query's other inputs. Null if it needs more.
  Expr express(const Expression& expression) {
    const auto found = at_hand_.find(terms_.of(expression, in_query_));
    if (found != at_hand_.end() && !expression.IsFoldable()) return found->second;
    if (const auto at = as_column(expression)) {
      if (others_.contains(at->table_index))
        return column(others_.at(at->table_index), at->column_index, expression.return_type);
      miss_.note(kColumns,
                 (shape_.kind == Kind::Group ? "it is not grouped by " : "it lacks ") + readable(expression, query_));
      return nullptr;
    }
    auto copy = expression.Copy();
    bool is_whole = true;
    duckdb::ExpressionIterator::EnumerateChildren(*copy, [&](duckdb::unique_ptr<Expression>& child) {
      const Expr part = is_whole ? express(*child) : nullptr;
      is_whole = part != nullptr;
      if (part) child = part->Copy();
    });
    return is_whole ? Expr(std::move(copy)) : nullptr;
  }

  bool express_all(Exprs& expressions) {
    for (Expr& expression : expressions) {
      expression = express(*expression);
      if (!expression) return false;
    }
    return true;
  }

  Expr stored(const Expr& output) {
    const auto found = stored_.find(terms_.of(*output, in_query_));
    return found == stored_.end() ? nullptr : found->second;
  }

  bool has_same_groups() {
    std::set<Term> asked;
    for (std::size_t i = 0; i < query_.keys; ++i) asked.insert(terms_.of(*query_.outputs[i], in_query_));
    for (std::size_t i = 0; i < shape_.keys; ++i) {
      if (!asked.contains(terms_.of(*shape_.outputs[i], in_view_))) return false;
    }
    return others_.empty() && (shape_.keys > 0 || (query_.keys == 0 && filters_.empty()));
  }

  // An aggregate over the stored groups, which may have a wider type and be null for no rows.
  Expr roll_up(const Expr& call) {
    const Role role = role_of(call);
    const Expr part = role == Role::Other ? nullptr : stored(call);
    if (!part) return ignores_repeats(call) ? express(*call) : nullptr;
    return aggregate(context_, role == Role::Min ? "min" : (role == Role::Max ? "max" : "sum"), part);
  }

  Rel from_groups() {
    Exprs outputs;
    for (std::size_t i = 0; i < query_.keys; ++i) {
      const Expr key = stored(query_.outputs[i]);
      outputs.push_back(key ? key : express(*query_.outputs[i]));
      if (!outputs.back()) return nullptr;
    }
    const Exprs calls(query_.outputs.begin() + std::ssize(outputs), query_.outputs.end());
    if (has_same_groups() && std::ranges::all_of(calls, [&](const Expr& call) { return stored(call) != nullptr; })) {
      for (const Expr& call : calls) outputs.push_back(stored(call));
      return select(inputs_, filters_, outputs);
    }
    // With no keys, the view has a row even when its tables have none.
    for (const Expr& call : calls) {
      outputs.push_back(shape_.keys == 0 ? nullptr : roll_up(call));
      if (outputs.back()) continue;
      miss_.note(kAggregates, readable(*call, query_) + " cannot be worked out from its groups");
      return nullptr;
    }
    if (shape_.keys == 0) return nullptr;
    const Rel rolled = group(inputs_, filters_, outputs, query_.keys);
    Exprs finished = columns_of(rolled);
    for (std::size_t i = query_.keys; i < finished.size(); ++i) {
      finished[i] = cast(context_, finished[i], query_.types[i]);
      if (role_of(query_.outputs[i]) != Role::Count) continue;
      auto or_zero =
          std::make_shared<duckdb::BoundOperatorExpression>(duckdb::ExpressionType::OPERATOR_COALESCE, query_.types[i]);
      or_zero->children.push_back(finished[i]->Copy());
      or_zero->children.push_back(constant(duckdb::Value::BIGINT(0))->Copy());
      finished[i] = or_zero;
    }
    return select({rolled}, {}, finished);
  }

  duckdb::ClientContext& context_;
  Terms& terms_;
  const Relation& query_;
  const Stored& view_;
  const Relation& shape_;
  const Places places_;
  Miss& miss_;
  Classes classes_;  // Those that hold in the view's rows.
  const Terms::Resolve in_query_ = [this](Column at) { return classes_.find(query_column(at)); };
  const Terms::Resolve in_view_ = [this](Column at) { return classes_.find(view_column(at)); };
  std::vector<Rel> inputs_;                    // The answer's.
  std::map<std::size_t, std::size_t> others_;  // The query's inputs that the view lacks, and their places there.
  Exprs filters_;
  std::map<Term, Expr> stored_;
  std::map<Term, Expr> at_hand_;  // Those that are the same for every row behind a stored one.
};

}  // namespace

void Miss::note(int how_far, std::string why) {
  if (how_far <= progress) return;
  progress = how_far;
  reason = std::move(why);
}

Rel answer(duckdb::ClientContext& context, const Rel& query, const Stored& view, Miss& miss) {
  if (view.shape->kind == Kind::Group && query->kind != Kind::Group) return nullptr;
  Terms terms;
  Places places;
  int pairings = 0;
  const std::function<Rel()> pair_off = [&]() -> Rel {
    if (places.size() == view.shape->inputs.size()) return Attempt(context, terms, *query, view, places, miss).run();
    const Term wanted = terms.rows_of(*view.shape->inputs[places.size()]);
    for (std::size_t i = 0; i < query->inputs.size() && pairings < kMaxPairings; ++i) {
      if (std::ranges::count(places, i) > 0 || terms.rows_of(*query->inputs[i]) != wanted) continue;
      places.push_back(i);
      if (Rel found = pair_off()) return found;
      places.pop_back();
      ++pairings;
    }
    return nullptr;
  };
  return pair_off();
}

}  // namespace tarn::sql::views
