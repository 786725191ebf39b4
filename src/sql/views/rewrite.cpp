#include "sql/views/rewrite.h"

#include <fmt/format.h>

#include <algorithm>
#include <duckdb/optimizer/column_binding_replacer.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "sql/errors.h"
#include "sql/scan_function.h"
#include "sql/views/lift.h"
#include "sql/views/lower.h"
#include "sql/views/offer.h"

namespace tarn::sql::views {
namespace {

using duckdb::LogicalOperator;
using Step = duckdb::LogicalOperatorType;
using Plan = duckdb::unique_ptr<LogicalOperator>;

constexpr const char* kKey = "tarn_view_explanations";

struct Explanations : duckdb::ClientContextState {
  std::vector<std::string> lines;
};

struct Info : duckdb::OptimizerExtensionInfo {
  explicit Info(std::shared_ptr<LakeContext> lake) : offers(std::move(lake)) {}
  Offers offers;
};

// A scan under access rules has no name.
void find_scans(const LogicalOperator& step, Scans& scans) {
  if (const ScanBinding* scan = plain_scan(step)) scans[scan->name] = scan;
  if (step.type == Step::LOGICAL_GET && step.Cast<duckdb::LogicalGet>().function.name == "guarded_scan") scans[""];
  for (const Plan& child : step.children) find_scans(*child, scans);
}

bool sorts(const LogicalOperator& step) {
  return step.type == Step::LOGICAL_ORDER_BY ||
         std::ranges::any_of(step.children, [](const Plan& child) { return sorts(*child); });
}

// Any other takes its children's columns by position, and so needs them all.
bool names_its_columns(const LogicalOperator& step) {
  const auto steps = {Step::LOGICAL_PROJECTION, Step::LOGICAL_FILTER,          Step::LOGICAL_AGGREGATE_AND_GROUP_BY,
                      Step::LOGICAL_ORDER_BY,   Step::LOGICAL_LIMIT,           Step::LOGICAL_WINDOW,
                      Step::LOGICAL_ANY_JOIN,   Step::LOGICAL_COMPARISON_JOIN, Step::LOGICAL_CROSS_PRODUCT};
  return std::ranges::count(steps, step.type) > 0;
}

// Replaces the highest parts of a plan that views can answer.
class Rewriter {
 public:
  Rewriter(duckdb::Binder& binder, std::vector<Offer>& offers, Plan& root)
      : binder_(binder), offers_(offers), root_(root), lifted_(lift(binder.context, *root)) {}

  void run() {
    need_all(*root_);
    visit(root_);
  }

 private:
  void need_all(LogicalOperator& step) {
    for (const Column binding : step.GetColumnBindings()) needed_.insert(binding);
  }

  void need_named(LogicalOperator& step) {
    duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, [&](auto* expression) {
      duckdb::ExpressionIterator::VisitExpression<duckdb::BoundColumnRefExpression>(
          **expression, [&](const auto& named) { needed_.insert(named.binding); });
    });
  }

  void visit(Plan& step) {
    if (replace(step)) return;
    need_named(*step);
    for (Plan& child : step->children) {
      if (!names_its_columns(*step)) need_all(*child);
      visit(child);
    }
  }

  Rel ask(const Rel& query) {
    for (Offer& offer : offers_) {
      for (const Stored& stored : offer.stored) {
        Rel found = answer(binder_.context, query, stored, offer.miss);
        if (!found || !can_run(found)) continue;
        offer.is_used = true;
        return found;
      }
    }
    return nullptr;
  }

  bool replace(Plan& step) {
    // Stored rows have no order, so it has to be made again.
    const bool is_top = step->type == Step::LOGICAL_LIMIT && step->children[0]->type == Step::LOGICAL_ORDER_BY;
    if (!is_top && sorts(*step)) return false;
    if (is_top) need_named(*step->children[0]);
    const Rel whole = lifted_.at(step.get());
    const auto bindings = step->GetColumnBindings();
    if (bindings.size() != whole->outputs.size()) return false;
    const duckdb::idx_t index = binder_.GenerateTableIndex();
    duckdb::ColumnBindingReplacer replacer;
    Exprs outputs;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if (!needed_.contains(bindings[i])) continue;
      replacer.replacement_bindings.emplace_back(bindings[i], Column(index, outputs.size()));
      outputs.push_back(whole->outputs[i]);
    }
    const Rel query = select(whole->inputs, whole->conditions, outputs);
    Rel found = ask(query);
    const bool groups = step->type == Step::LOGICAL_AGGREGATE_AND_GROUP_BY || step->type == Step::LOGICAL_DISTINCT;
    if (!found && groups && query->inputs[0]->kind == Relation::Kind::Group) {
      if (const Rel grouped = ask(query->inputs[0])) found = with_inputs(query, {grouped});
    }
    if (!found) return false;
    Plan rows = to_plan(binder_, found, index);
    if (is_top) {
      Plan order = std::move(step->children[0]);
      order->children[0] = std::move(rows);
      rows = std::move(order);
    }
    step = std::move(rows);
    replacer.VisitOperator(*root_);
    return true;
  }

  duckdb::Binder& binder_;
  std::vector<Offer>& offers_;
  Plan& root_;
  const Lifted lifted_;
  duckdb::column_binding_set_t needed_;
};

void rewrite(duckdb::OptimizerExtensionInput& input, Plan& plan) {
  const bool explains = plan->type == Step::LOGICAL_EXPLAIN;
  Scans scans;
  find_scans(*plan, scans);
  if (scans.empty()) return;
  std::vector<Offer> offers = static_cast<Info&>(*input.info).offers.to(input.context, scans, explains);
  if (std::ranges::any_of(offers, [](const Offer& offer) { return !offer.stored.empty(); })) {
    Rewriter(input.optimizer.binder, offers, explains ? plan->children[0] : plan).run();
    plan->ResolveOperatorTypes();
  }
  if (!explains) return;
  const bool is_any_used = std::ranges::any_of(offers, &Offer::is_used);
  auto& lines = input.context.registered_state->GetOrCreate<Explanations>(kKey)->lines;
  lines.clear();
  for (const Offer& offer : offers) {
    if (offer.is_used) lines.push_back(fmt::format("Uses the materialized view {}{}.", offer.view, offer.remark));
    if (!is_any_used) lines.push_back(fmt::format("Does not use {}: {}.", offer.view, offer.miss.reason));
  }
}

}  // namespace

duckdb::OptimizerExtension rewriter(std::shared_ptr<LakeContext> lake) {
  duckdb::OptimizerExtension extension;
  extension.optimizer_info = duckdb::make_shared_ptr<Info>(std::move(lake));
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input, Plan& plan) {
    called_by_duckdb([&] { rewrite(input, plan); });
  };
  return extension;
}

std::vector<std::string> take_explanations(duckdb::ClientContext& context) {
  return std::exchange(context.registered_state->GetOrCreate<Explanations>(kKey)->lines, {});
}

}  // namespace tarn::sql::views
