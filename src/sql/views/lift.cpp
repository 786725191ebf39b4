#include "sql/views/lift.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <duckdb/common/enum_util.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/lambda_functions.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/list.hpp>
#include <set>
#include <stdexcept>

#include "sql/scan_function.h"
#include "sql/views/aggregates.h"

namespace tarn::sql::views {
namespace {

using duckdb::Expression;
using duckdb::ExpressionIterator;
using duckdb::ExpressionType;
using duckdb::JoinType;
using duckdb::LogicalOperator;
using Step = duckdb::LogicalOperatorType;
using Owned = duckdb::unique_ptr<Expression>;
using Kind = Relation::Kind;

// Nested subqueries that each use a column twice would double an expression at every level.
constexpr std::size_t kMaxNodes = 20'000;
constexpr std::size_t kMaxInputs = 64;

struct Doubt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Rel as_select(const Rel& relation) { return select({relation}, {}, columns_of(relation)); }
Rel shared(Relation relation) { return std::make_shared<Relation>(std::move(relation)); }

void add_conjuncts(const Expr& condition, Exprs& conditions) {
  if (condition->GetExpressionType() != ExpressionType::CONJUNCTION_AND) {
    if (!condition->Equals(*constant(duckdb::Value::BOOLEAN(true)))) conditions.push_back(condition);
    return;
  }
  for (const Owned& part : condition->Cast<duckdb::BoundConjunctionExpression>().children)
    add_conjuncts(Expr(condition, part.get()), conditions);
}

std::string text_of(const duckdb::BoundLimitNode& limit) {
  using Limit = duckdb::LimitNodeType;
  if (limit.Type() == Limit::CONSTANT_VALUE) return std::to_string(limit.GetConstantValue());
  if (limit.Type() == Limit::CONSTANT_PERCENTAGE) return fmt::format("{}%", limit.GetConstantPercentage());
  return duckdb::EnumUtil::ToString(limit.Type());
}

std::string text_of(const duckdb::vector<duckdb::BoundOrderByNode>& orders) {
  std::string text;
  for (const auto& order : orders) text += order.GetOrderModifier() + ",";
  return text;
}

// What an operator is called, and what decides its rows beside its expressions.
std::pair<std::string, std::string> describe(LogicalOperator& step) {
  switch (step.type) {
    case Step::LOGICAL_ORDER_BY:
      return {"ORDER BY with LIMIT, or in a subquery", text_of(step.Cast<duckdb::LogicalOrder>().orders)};
    case Step::LOGICAL_LIMIT: {
      const auto& limit = step.Cast<duckdb::LogicalLimit>();
      return {"LIMIT", text_of(limit.limit_val) + " " + text_of(limit.offset_val)};
    }
    case Step::LOGICAL_WINDOW:
      return {"a window function", ""};
    case Step::LOGICAL_UNNEST:
      return {"UNNEST", ""};
    case Step::LOGICAL_DUMMY_SCAN:
    case Step::LOGICAL_EXPRESSION_GET:
      return {"rows that come from no table", std::to_string(step.types.size())};
    case Step::LOGICAL_DELIM_GET:
      return {"a correlated subquery", ""};
    case Step::LOGICAL_EXCEPT:
    case Step::LOGICAL_INTERSECT:
      return {"EXCEPT or INTERSECT", step.Cast<duckdb::LogicalSetOperation>().setop_all ? "all" : ""};
    case Step::LOGICAL_DISTINCT: {
      const auto& order = step.Cast<duckdb::LogicalDistinct>().order_by;
      return {"DISTINCT ON", order ? text_of(order->orders) : ""};
    }
    case Step::LOGICAL_AGGREGATE_AND_GROUP_BY: {
      const auto& sets = step.Cast<duckdb::LogicalAggregate>();
      std::string text = std::to_string(sets.groups.size());
      for (const auto& set : sets.grouping_sets) text += fmt::format(" ({})", fmt::join(set, ","));
      for (const auto& call : sets.grouping_functions) text += fmt::format(" [{}]", fmt::join(call, ","));
      return {"grouping sets", text};
    }
    case Step::LOGICAL_COMPARISON_JOIN:
    case Step::LOGICAL_DELIM_JOIN:
    case Step::LOGICAL_ASOF_JOIN:
    case Step::LOGICAL_ANY_JOIN: {
      const JoinType type = step.Cast<duckdb::LogicalJoin>().join_type;
      std::string text = duckdb::EnumUtil::ToString(type);
      if (const auto* compared = dynamic_cast<const duckdb::LogicalComparisonJoin*>(&step)) {
        for (const auto& condition : compared->conditions)
          text += " " + duckdb::EnumUtil::ToString(condition.comparison);
      }
      if (step.type == Step::LOGICAL_ASOF_JOIN) return {"an ASOF join", text};
      return {type == JoinType::OUTER || type == JoinType::RIGHT ? "a full join" : "a subquery in an expression", text};
    }
    default:
      throw Doubt(fmt::format("it uses {}", step.GetName()));
  }
}

// DuckDB counts error() as volatile, and puts it in every scalar subquery. It misses some readers of the clock.
bool varies(const duckdb::BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  if (name.starts_with("current_localtime") || (name == "age" && call.children.size() == 1)) return true;
  return call.function.GetStability() != duckdb::FunctionStability::CONSISTENT && name != "error";
}

void refuse_varying(const Expression& expression) {
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_PARAMETER) throw Doubt("it has a parameter");
  if (expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
    if (varies(call)) throw Doubt(fmt::format("{}() can differ each time", call.function.name));
  }
  any_part(expression, [](const Expression& part) {
    refuse_varying(part);
    return false;
  });
}

class Lifter {
 public:
  Lifter(duckdb::ClientContext& context, Lifted& lifted) : context_(&context), lifted_(&lifted) {}

  void add(LogicalOperator& step) {
    std::vector<Rel> children;
    for (const auto& child : step.children) {
      add(*child);
      children.push_back(lifted_->at(child.get()));
      if (step.type == Step::LOGICAL_MATERIALIZED_CTE && children.size() == 1)
        named_[step.Cast<duckdb::LogicalMaterializedCTE>().table_index] = children[0];
    }
    Rel& made = (*lifted_)[&step];
    try {
      made = convert(step, children);
    } catch (const Doubt& doubt) {
      made = as_select(shared({.kind = Kind::Other, .types = step.types, .inputs = children, .doubt = doubt.what()}));
    }
  }

 private:
  // The columns that an operator's expressions can name.
  using Scope = std::map<std::pair<duckdb::idx_t, duckdb::idx_t>, Expr>;

  static void extend(Scope& scope, LogicalOperator& child, const Exprs& values) {
    const auto bindings = child.GetColumnBindings();
    for (std::size_t i = 0; i < bindings.size(); ++i)
      scope[{bindings[i].table_index, bindings[i].column_index}] = values.at(i);
  }

  static Scope scope_of(LogicalOperator& step, const std::vector<Rel>& children) {
    Scope scope;
    for (std::size_t i = 0; i < children.size(); ++i) extend(scope, *step.children[i], columns_of(children[i], i));
    return scope;
  }

  void simplify(Owned& node, std::size_t& budget) const {
    if (--budget == 0) throw Doubt("an expression is too large");
    const duckdb::LogicalType& type = node->return_type;
    if (type.id() == duckdb::LogicalTypeId::VARCHAR && !duckdb::StringType::GetCollation(type).empty())
      throw Doubt("it uses a collation");
    ExpressionIterator::EnumerateChildren(*node, [&](Owned& child) { simplify(child, budget); });
    duckdb::Value value;
    if (node->IsFoldable() && duckdb::ExpressionExecutor::TryEvaluateScalar(*context_, *node, value)) {
      node = constant(std::move(value))->Copy();
    } else if (node->GetExpressionClass() == duckdb::ExpressionClass::BOUND_BETWEEN) {
      auto& range = node->Cast<duckdb::BoundBetweenExpression>();
      const auto bound = [&](ExpressionType comparison, Owned& limit) {
        return duckdb::make_uniq<duckdb::BoundComparisonExpression>(comparison, range.input->Copy(), std::move(limit));
      };
      node = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND,
                                                                   bound(range.LowerComparisonType(), range.lower),
                                                                   bound(range.UpperComparisonType(), range.upper));
    }
    node->ClearAlias();
  }

  Expr translate(const Expression& expression, const Scope& scope) const {
    refuse_varying(expression);
    Owned made = substitute(expression, [&](Column named, const auto& /*type*/) {
                   const auto found = scope.find({named.table_index, named.column_index});
                   if (found == scope.end()) throw Doubt("it has a correlated subquery");
                   return found->second;
                 })->Copy();
    std::size_t budget = kMaxNodes;
    simplify(made, budget);
    return made;
  }

  Exprs translate(const duckdb::vector<Owned>& expressions, const Scope& scope) const {
    Exprs all;
    for (const Owned& expression : expressions) all.push_back(translate(*expression, scope));
    return all;
  }

  Exprs join_conditions(LogicalOperator& step, const Scope& scope) const {
    Exprs conditions;
    const auto take = [&](const Expression& condition) { add_conjuncts(translate(condition, scope), conditions); };
    if (step.type == Step::LOGICAL_ANY_JOIN) take(*step.Cast<duckdb::LogicalAnyJoin>().condition);
    if (step.type != Step::LOGICAL_COMPARISON_JOIN) return conditions;
    const auto& compared = step.Cast<duckdb::LogicalComparisonJoin>();
    for (const auto& sides : compared.conditions)
      take(duckdb::BoundComparisonExpression(sides.comparison, sides.left->Copy(), sides.right->Copy()));
    if (compared.predicate) take(*compared.predicate);
    return conditions;
  }

  static Rel table(const duckdb::LogicalGet& get) {
    const ScanBinding* scan = plain_scan(get);
    if (scan == nullptr) {
      throw Doubt(get.function.name == "guarded_scan" ? "an access rule limits one of its tables"
                                                      : "it reads something other than a lake table as it is now");
    }
    Relation made{.kind = Kind::Table, .name = scan->name, .path = scan->snapshot->path};
    made.scan = std::make_shared<ScanBinding>(*scan);
    Exprs outputs;
    for (const auto& index : get.GetColumnIds()) {
      if (index.GetPrimaryIndex() == duckdb::COLUMN_IDENTIFIER_EMPTY) {
        outputs.push_back(constant(duckdb::Value(duckdb::LogicalType::BOOLEAN)));
        continue;
      }
      if (index.IsVirtualColumn()) throw Doubt("it reads a meta column");
      outputs.push_back(column(0, made.types.size(), get.GetColumnType(index)));
      made.types.push_back(get.GetColumnType(index));
      made.columns.push_back(get.GetColumnName(index));
    }
    return select({shared(std::move(made))}, {}, std::move(outputs));
  }

  Rel inner_join(LogicalOperator& step, const Relation& left, const Relation& right) const {
    if (left.inputs.size() + right.inputs.size() > kMaxInputs) throw Doubt("it joins too many tables");
    const auto shift = [&](Column at, const auto& type) {
      return column(at.table_index + left.inputs.size(), at.column_index, type);
    };
    Relation both = left;
    const Exprs shifted = substitute(right.outputs, shift);
    Scope scope;
    extend(scope, *step.children[0], left.outputs);
    extend(scope, *step.children[1], shifted);
    std::ranges::copy(right.inputs, std::back_inserter(both.inputs));
    std::ranges::copy(substitute(right.conditions, shift), std::back_inserter(both.conditions));
    std::ranges::copy(join_conditions(step, scope), std::back_inserter(both.conditions));
    std::ranges::copy(shifted, std::back_inserter(both.outputs));
    return select(both.inputs, both.conditions, both.outputs);
  }

  static Rel distinct(const Rel& rows) {
    return as_select(group(rows->inputs, rows->conditions, rows->outputs, rows->outputs.size()));
  }

  // Null if it is not a plain one.
  Rel aggregation(const duckdb::LogicalAggregate& step, const Relation& rows, const Scope& scope) const {
    const auto& sets = step.grouping_sets;
    if (sets.size() > 1 || (sets.size() == 1 && sets[0].size() != step.groups.size()) ||
        !step.grouping_functions.empty() || step.types.empty())
      return nullptr;
    Exprs outputs = translate(step.groups, scope);
    Exprs finished;
    for (const Expr& key : outputs) finished.push_back(column(0, finished.size(), key->return_type));
    for (const Expr& call : translate(step.expressions, scope))
      finished.push_back(take_apart(*context_, call, outputs));
    return select({group(rows.inputs, rows.conditions, std::move(outputs), step.groups.size())}, {}, finished);
  }

  Rel over_one(LogicalOperator& step, const Rel& rows) const {
    Scope scope;
    extend(scope, *step.children[0], rows->outputs);
    if (step.type == Step::LOGICAL_PROJECTION)
      return select(rows->inputs, rows->conditions, translate(step.expressions, scope));
    if (step.type == Step::LOGICAL_AGGREGATE_AND_GROUP_BY)
      return aggregation(step.Cast<duckdb::LogicalAggregate>(), *rows, scope);
    if (step.type == Step::LOGICAL_FILTER) {
      Exprs conditions = rows->conditions;
      for (const Expr& condition : translate(step.expressions, scope)) add_conjuncts(condition, conditions);
      return select(rows->inputs, std::move(conditions), rows->outputs);
    }
    if (step.type != Step::LOGICAL_DISTINCT || step.Cast<duckdb::LogicalDistinct>().order_by) return nullptr;
    for (const Owned& target : step.Cast<duckdb::LogicalDistinct>().distinct_targets) {
      const auto named = as_column(*target);
      if (!named) return nullptr;
      translate(*target, scope_of(step, {rows}));
      scope.erase({named->table_index, named->column_index});
    }
    return scope.empty() ? distinct(rows) : nullptr;
  }

  Rel over_several(LogicalOperator& step, const std::vector<Rel>& children) const {
    if (step.type == Step::LOGICAL_MATERIALIZED_CTE) return children[1];
    if (step.type == Step::LOGICAL_CROSS_PRODUCT) return inner_join(step, *children[0], *children[1]);
    if (step.type == Step::LOGICAL_UNION) {
      const Rel all = as_select(union_of(children));
      return step.Cast<duckdb::LogicalSetOperation>().setop_all ? all : distinct(all);
    }
    if (step.type != Step::LOGICAL_COMPARISON_JOIN && step.type != Step::LOGICAL_ANY_JOIN) return nullptr;
    const JoinType type = step.Cast<duckdb::LogicalJoin>().join_type;
    if (type == JoinType::INNER) return inner_join(step, *children[0], *children[1]);
    if (type != JoinType::LEFT && type != JoinType::SEMI && type != JoinType::ANTI) return nullptr;
    return as_select(join(type, children[0], children[1], join_conditions(step, scope_of(step, children))));
  }

  Rel other(LogicalOperator& step, const std::vector<Rel>& children) const {
    const auto [name, detail] = describe(step);
    Relation made{.kind = Kind::Other, .types = step.types, .inputs = children, .name = name};
    made.detail = fmt::format("{} {}", duckdb::EnumUtil::ToString(step.type), detail);
    const Scope scope = scope_of(step, children);
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(
        step, [&](Owned* expression) { made.conditions.push_back(translate(**expression, scope)); });
    const bool compares_rows = step.type == Step::LOGICAL_EXCEPT || step.type == Step::LOGICAL_INTERSECT;
    for (std::size_t i = 0; i < children.size() && compares_rows; ++i)
      std::ranges::copy(columns_of(children[i], i), std::back_inserter(made.conditions));
    for (const Column binding : step.GetColumnBindings()) {
      const auto passed = scope.find({binding.table_index, binding.column_index});
      made.outputs.push_back(passed == scope.end() ? nullptr : passed->second);
    }
    return as_select(shared(std::move(made)));
  }

  Rel convert(LogicalOperator& step, const std::vector<Rel>& children) const {
    if (step.type == Step::LOGICAL_GET) return table(step.Cast<duckdb::LogicalGet>());
    if (step.type == Step::LOGICAL_CTE_REF) {
      const auto& reference = step.Cast<duckdb::LogicalCTERef>();
      const auto found = named_.find(reference.cte_index);
      if (found == named_.end() || reference.correlated_columns > 0 || found->second->types != step.types)
        throw Doubt("it has a recursive or correlated WITH");
      return found->second;
    }
    if (step.HasProjectionMap() || step.GetColumnBindings().size() != step.types.size())
      throw Doubt(fmt::format("it uses {}", step.GetName()));
    Rel known;
    if (!children.empty()) known = children.size() == 1 ? over_one(step, children[0]) : over_several(step, children);
    return known ? known : other(step, children);
  }

  duckdb::ClientContext* context_;
  Lifted* lifted_;
  std::map<duckdb::idx_t, Rel> named_;  // By WITH.
};

}  // namespace

Lifted lift(duckdb::ClientContext& context, LogicalOperator& plan) {
  Lifted lifted;
  plan.ResolveOperatorTypes();
  Lifter(context, lifted).add(plan);
  return lifted;
}

bool any_part(const duckdb::Expression& expression, const std::function<bool(const duckdb::Expression&)>& test) {
  bool passes = false;
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { passes = passes || test(child); });
  if (passes || expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return passes;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  if (!call.function.HasBindLambdaCallback() || !call.bind_info) return false;
  const auto& body = call.bind_info->Cast<duckdb::ListLambdaBindData>().lambda_expr;
  return body && test(*body);
}

const ScanBinding* plain_scan(const LogicalOperator& step) {
  if (step.type != Step::LOGICAL_GET) return nullptr;
  const auto& get = step.Cast<duckdb::LogicalGet>();
  const auto* scan = dynamic_cast<const ScanBinding*>(get.bind_data.get());
  const bool is_plain = scan != nullptr && !scan->name.empty() && scan->mode == ReadMode::Snapshot &&
                        scan->snapshot->as_of.empty() && get.table_filters.filters.empty();
  return is_plain ? scan : nullptr;
}

}  // namespace tarn::sql::views
