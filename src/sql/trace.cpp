#include "sql/trace.h"

#include <fmt/format.h>

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/list.hpp>
#include <map>

#include "sql/catalog.h"
#include "sql/lake_context.h"
#include "sql/scan_function.h"

namespace tarn::sql {
namespace {

using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::LogicalOperator;
using Step = duckdb::LogicalOperatorType;
using Origin = Trace::Origin;
using Origins = std::vector<Origin>;

constexpr const char* kHookKey = "tarn_tracing";

bool is_feed(const std::string& function) { return function == "tarn_changes" || function == "hudi_table_changes"; }

// Empty for what is made up on the spot, or lasts only for the session.
std::string source_of(duckdb::ClientContext& context, const duckdb::LogicalGet& get) {
  if (const auto entry = get.GetTable()) {
    const std::string catalog = entry->ParentCatalog().GetName();
    if (entry->temporary) return "";
    const std::string name = lower(entry->ParentSchema().name + "." + entry->name);
    return catalog == kCatalogName ? name : lower(catalog) + "." + name;
  }
  const std::string& function = get.function.name;
  if (function == "arrow_scan_dumb") return catalog::kTransformInput;
  if (get.parameters.empty() || get.parameters[0].IsNull()) return "";
  duckdb::Value first = get.parameters[0];
  if (first.type().id() == duckdb::LogicalTypeId::LIST && !duckdb::ListValue::GetChildren(first).empty())
    first = duckdb::Value(duckdb::ListValue::GetChildren(first)[0]);
  const std::string text = first.ToString();
  if (function.starts_with("read_") || function == "parquet_scan") return catalog::folder_source(text);
  if (function != "hudi_query" && function != "guarded_scan" && !is_feed(function)) return "";
  if (text.find('/') != std::string::npos) return catalog::address_source(text);
  return lower(text.find('.') == std::string::npos ? current_database(context) + "." + text : text);
}

class Tracer {
 public:
  Tracer(duckdb::ClientContext& context, Trace& trace) : context_(&context), trace_(&trace) {}

  Origins visit(LogicalOperator& step) {
    const std::vector<Origins> children = visit_children(step);
    const auto bindings = step.GetColumnBindings();
    Origins made = own_columns(step, children);
    // Whatever it does not pass on comes last.
    made.resize(std::min(made.size(), bindings.size()));
    for (std::size_t i = 0; i < made.size(); ++i) at(bindings[bindings.size() - made.size() + i]) = made[i];
    Origins all;
    for (const auto& binding : bindings) all.push_back(at(binding));
    return all;
  }

 private:
  Origin& at(duckdb::ColumnBinding binding) { return known_[{binding.table_index, binding.column_index}]; }
  void decides(const Origin& origin) { trace_->deciding.merge(origin.all()); }

  std::vector<Origins> visit_children(LogicalOperator& step) {
    std::vector<Origins> children;
    const Origins outer = correlated_;
    for (const auto& child : step.children) {
      children.push_back(visit(*child));
      if (children.size() > 1) continue;
      if (const auto* named = dynamic_cast<const duckdb::LogicalCTE*>(&step)) named_[named->table_index] = children[0];
      if (step.type == Step::LOGICAL_DELIM_JOIN)
        correlated_ = of(step.Cast<duckdb::LogicalComparisonJoin>().duplicate_eliminated_columns);
    }
    correlated_ = outer;
    return children;
  }

  Origins of(const duckdb::vector<duckdb::unique_ptr<Expression>>& expressions) {
    Origins all;
    for (const auto& expression : expressions) all.push_back(of(*expression));
    return all;
  }

  Origin of(const Expression& expression) {
    const ExpressionClass kind = expression.GetExpressionClass();
    if (kind == ExpressionClass::BOUND_COLUMN_REF)
      return at(expression.Cast<duckdb::BoundColumnRefExpression>().binding);
    const bool is_struct = expression.return_type.id() == duckdb::LogicalTypeId::STRUCT;
    Origin origin;
    if (kind == ExpressionClass::BOUND_CASE && is_struct) {
      const auto& choice = expression.Cast<duckdb::BoundCaseExpression>();
      for (const auto& branch : choice.case_checks) {
        decides(of(*branch.when_expr));
        origin.add(of(*branch.then_expr));
      }
      origin.add(of(*choice.else_expr));
      return origin;
    }
    if (kind == ExpressionClass::BOUND_FUNCTION) {
      const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
      if (call.function.name == "struct_pack" || call.function.name == "row") return {.fields = of(call.children)};
      if (auto field = extracted(call)) return *field;
    }
    duckdb::ExpressionIterator::EnumerateChildren(expression, [&](const Expression& child) { origin.add(of(child)); });
    return is_struct && kind == ExpressionClass::BOUND_CAST ? origin : Origin{origin.all()};
  }

  std::optional<Origin> extracted(const duckdb::BoundFunctionExpression& call) {
    if (call.function.name != "struct_extract" ||
        call.children[1]->GetExpressionClass() != ExpressionClass::BOUND_CONSTANT)
      return std::nullopt;
    const Origin whole = of(*call.children[0]);
    const std::string name = call.children[1]->Cast<duckdb::BoundConstantExpression>().value.ToString();
    const auto& fields = duckdb::StructType::GetChildTypes(call.children[0]->return_type);
    for (std::size_t i = 0; i < std::min(fields.size(), whole.fields.size()); ++i) {
      if (!equals_ignoring_case(fields[i].first, name)) continue;
      Origin field = whole.fields[i];
      field.add({whole.columns});
      return field;
    }
    return Origin{whole.all()};
  }

  Origins scanned(const duckdb::LogicalGet& get, const std::vector<Origins>& children) {
    const std::string source = source_of(*context_, get);
    if (!source.empty()) trace_->sources.insert(source);
    Origins all;
    for (const auto& index : get.GetColumnIds()) {
      Origin& origin = all.emplace_back();
      for (const Origin& argument : children.empty() ? Origins() : children[0]) origin.add({argument.all()});
      if (source.empty() || index.IsVirtualColumn()) continue;
      const duckdb::LogicalType& type = get.GetColumnType(index);
      if (!is_feed(get.function.name)) {
        origin.columns.emplace(source, lower(get.GetColumnName(index)));
      } else if (type.id() == duckdb::LogicalTypeId::STRUCT) {
        for (const auto& field : duckdb::StructType::GetChildTypes(type))
          origin.fields.push_back({{{source, lower(field.first)}}});
      }
    }
    all.resize(all.size() + get.projected_input.size());
    return all;
  }

  Origins own_columns(LogicalOperator& step, const std::vector<Origins>& children) {
    switch (step.type) {
      case Step::LOGICAL_GET:
        return scanned(step.Cast<duckdb::LogicalGet>(), children);
      case Step::LOGICAL_PROJECTION:
      case Step::LOGICAL_WINDOW:
      case Step::LOGICAL_UNNEST:
        return of(step.expressions);
      case Step::LOGICAL_AGGREGATE_AND_GROUP_BY: {
        const auto& grouped = step.Cast<duckdb::LogicalAggregate>();
        Origins all = of(grouped.groups);
        for (const Origin& key : all) decides(key);
        std::ranges::move(of(step.expressions), std::back_inserter(all));
        all.resize(all.size() + grouped.grouping_functions.size());
        return all;
      }
      case Step::LOGICAL_CTE_REF:
        return named_[step.Cast<duckdb::LogicalCTERef>().cte_index];
      case Step::LOGICAL_DELIM_GET:
        return correlated_;
      case Step::LOGICAL_EXPRESSION_GET: {
        std::vector<Origins> rows;
        for (const auto& row : step.Cast<duckdb::LogicalExpressionGet>().expressions) rows.push_back(of(row));
        return stacked(rows);
      }
      case Step::LOGICAL_UNION:
      case Step::LOGICAL_INTERSECT:
      case Step::LOGICAL_RECURSIVE_CTE:
        return stacked(children);
      case Step::LOGICAL_EXCEPT:
        for (const Origin& removed : children[1]) decides(removed);
        return children[0];
      default: {
        Origin used;
        duckdb::LogicalOperatorVisitor::EnumerateExpressions(step, [&](auto* each) { used.add({of(**each).all()}); });
        decides(used);
        const auto* join = dynamic_cast<const duckdb::LogicalJoin*>(&step);
        return join != nullptr && join->join_type == duckdb::JoinType::MARK ? Origins{used} : Origins();
      }
    }
  }

  static Origins stacked(const std::vector<Origins>& parts) {
    Origin all;
    for (const Origins& part : parts) all.add({.fields = part});
    return all.fields;
  }

  duckdb::ClientContext* context_;
  Trace* trace_;
  std::map<std::pair<duckdb::idx_t, duckdb::idx_t>, Origin> known_;
  std::map<duckdb::idx_t, Origins> named_;  // By WITH.
  Origins correlated_;                      // What the subquery in hand takes from its outer query.
};

}  // namespace

void Origin::add(const Origin& other) {
  columns.insert(other.columns.begin(), other.columns.end());
  fields.resize(std::max(fields.size(), other.fields.size()));
  for (std::size_t i = 0; i < other.fields.size(); ++i) fields[i].add(other.fields[i]);
}

Trace::Columns Origin::all() const {
  Columns found = columns;
  for (const Origin& field : fields) found.merge(field.all());
  return found;
}

std::vector<catalog::Edge> Trace::edges(const std::vector<std::string>& names, const Origins& values) const {
  std::vector<catalog::Edge> found;
  found.reserve(sources.size() + deciding.size() + names.size());
  for (const std::string& source : sources) found.push_back({.source = source});
  for (const auto& [source, column] : deciding) found.push_back({source, column, ""});
  for (std::size_t i = 0; i < std::min(names.size(), values.size()); ++i) {
    for (const auto& [source, column] : values[i].all()) found.push_back({source, column, lower(names[i])});
  }
  return found;
}

Trace trace(duckdb::ClientContext& context, LogicalOperator& plan) {
  Trace found;
  found.outputs = Tracer(context, found).visit(plan);
  return found;
}

struct Tracing::Hook : duckdb::ClientContextState {
  explicit Hook(Trace& kept) : last(&kept) {}
  Trace* last;
};

Tracing::Tracing(duckdb::ClientContext& context) : context_(&context) {
  context.registered_state->Insert(kHookKey, duckdb::make_shared_ptr<Hook>(last_));
}

Tracing::~Tracing() { context_->registered_state->Remove(kHookKey); }

duckdb::OptimizerExtension Tracing::extension() {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       duckdb::unique_ptr<LogicalOperator>& plan) {
    if (const auto hook = input.context.registered_state->Get<Hook>(kHookKey))
      *hook->last = trace(input.context, *plan);
  };
  return extension;
}

}  // namespace tarn::sql
