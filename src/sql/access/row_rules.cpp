#include "sql/access/row_rules.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/parser/parser.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "base/error.h"
#include "sql/access/guard.h"
#include "sql/arrow_import.h"
#include "sql/dialect.h"
#include "sql/errors.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

using duckdb::BoundReferenceExpression;
using duckdb::ClientContext;
using duckdb::idx_t;
using ExpressionPtr = duckdb::unique_ptr<duckdb::Expression>;

void add_references(const duckdb::Expression& expression, std::set<idx_t>& inputs) {
  duckdb::ExpressionIterator::VisitExpression<BoundReferenceExpression>(
      expression, [&](const BoundReferenceExpression& column) { inputs.insert(column.index); });
}

// A mask of another type changes the column's type, unless the column's can hold it.
ExpressionPtr bind_mask(ClientContext& context, const catalog::Restriction::Mask& mask, Columns columns, idx_t column) {
  const duckdb::LogicalType type = columns.types[column];
  ExpressionPtr value;
  if (mask.is_by_tag) {
    for (idx_t i = 0; i < columns.names.size(); ++i) columns.names[i] = i == column ? "value" : fmt::format("#{}", i);
  }
  try {
    value = bind_rule(context, mask.expression, columns);
  } catch (const Error&) {
    if (!mask.is_by_tag) throw;
    return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(type));
  }
  const bool is_null = value->GetExpressionClass() == duckdb::ExpressionClass::BOUND_CONSTANT &&
                       value->Cast<duckdb::BoundConstantExpression>().value.IsNull();
  if (is_null) return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value(type));
  const bool fits = duckdb::LogicalType::ForceMaxLogicalType(value->return_type, type) == type;
  return fits ? duckdb::BoundCastExpression::AddDefaultCastToType(std::move(value), type) : std::move(value);
}

}  // namespace

Columns columns_of(ClientContext& context, const arrow::FieldVector& fields) {
  Columns columns{.types = ArrowTypes(context, fields).types()};
  for (const auto& field : fields) columns.names.push_back(field->name());
  return columns;
}

ExpressionPtr bind_rule(ClientContext& context, const std::string& text, const Columns& columns) {
  return calling_duckdb([&] {
    auto parsed = duckdb::Parser::ParseExpressionList(to_duckdb_dialect(text));
    if (parsed.size() != 1 || parsed[0]->HasSubquery() || parsed[0]->HasParameter())
      fail(ErrorKind::Unsupported, "a policy or mask is one expression over a row, with no subquery or parameter");
    ExpressionPtr bound;
    context.RunFunctionInTransaction([&] {
      const auto binder = duckdb::Binder::CreateBinder(context);
      binder->bind_context.AddGenericBinding(binder->GenerateTableIndex(), "stored", columns.names, columns.types);
      bound = duckdb::ExpressionBinder(*binder, context).Bind(parsed[0]);
    });
    duckdb::ExpressionIterator::VisitExpressionMutable<duckdb::BoundColumnRefExpression>(
        bound, [](duckdb::BoundColumnRefExpression& column, ExpressionPtr& place) {
          place = duckdb::make_uniq<BoundReferenceExpression>(column.return_type, column.binding.column_index);
        });
    return bound;
  });
}

bool mentions_column(const std::string& expression, const std::string& column) {
  return std::ranges::any_of(tokenize(expression), [&](const Token& token) {
    return token.is_name() && equals_ignoring_case(token.value(), column);
  });
}

std::shared_ptr<const RowRules> RowRules::bind(ClientContext& context, const std::string& table,
                                               const catalog::Restriction& restriction, const Columns& stored) {
  if (restriction.is_none()) return nullptr;
  auto rules = std::make_shared<RowRules>();
  rules->table = table;
  rules->restriction = restriction;
  rules->stored = stored;
  ClientContext& neutral = Guard::of(context).rule_context(context);
  try {
    // The column may be there under another name, as before a rename.
    for (const auto& [column, mask] : restriction.masks) {
      if (std::ranges::count(stored.names, column, lower) == 0) fail(ErrorKind::Invalid, "no such column");
    }
    if (restriction.policies) {
      std::string any = "false";
      for (const std::string& policy : *restriction.policies) any += fmt::format(" OR ({})", policy);
      rules->filter_ = bind_rule(neutral, any, stored);
    }
    for (idx_t i = 0; i < stored.names.size(); ++i) {
      if (!restriction.shows(stored.names[i])) continue;
      const auto mask = restriction.masks.find(lower(stored.names[i]));
      rules->values_.push_back(mask == restriction.masks.end()
                                   ? duckdb::make_uniq<BoundReferenceExpression>(stored.types[i], i)
                                   : bind_mask(neutral, mask->second, stored, i));
      rules->sources.push_back(i);
      rules->shown.names.push_back(stored.names[i]);
      rules->shown.types.push_back(rules->values_.back()->return_type);
    }
    if (rules->sources.empty()) fail(ErrorKind::Invalid, "no column");
  } catch (const Error&) {
    fail(ErrorKind::Denied, "permission denied: the rules on {} do not fit the columns that it has at this instant",
         table);
  }
  return rules;
}

void RowRules::rethrow_discreetly(ClientContext& context) const {
  if (context.interrupted) throw duckdb::InterruptException();
  try {
    calling_duckdb([] { throw; });
  } catch (const Error& error) {
    throw_to_duckdb(
        {error.kind(), fmt::format("{} could not be read under its policies and masks, which hide the cause; "
                                   "ask an administrator",
                                   table)});
  }
  throw;
}

void RowRules::add_filter_inputs(std::set<idx_t>& inputs) const {
  if (filter_) add_references(*filter_, inputs);
}

void RowRules::add_inputs(idx_t column, std::set<idx_t>& inputs) const { add_references(*values_[column], inputs); }

bool RowRules::is_masked(idx_t column) const { return !restriction.shows_plainly(shown.names[column]); }

RuleExecutor::RuleExecutor(ClientContext& context, const RowRules& rules) : filter_(context) {
  if (rules.filter_) filter_.AddExpression(*rules.filter_);
  for (const auto& value : rules.values_)
    values_.push_back(std::make_unique<duckdb::ExpressionExecutor>(context, *value));
}

duckdb::SelectionVector RuleExecutor::filter(duckdb::DataChunk& stored) {
  if (filter_.expressions.empty()) return {};
  duckdb::SelectionVector kept(STANDARD_VECTOR_SIZE);
  const idx_t count = filter_.SelectExpression(stored, kept);
  if (count == stored.size()) return {};
  stored.Slice(kept, count);
  return kept;
}

void RuleExecutor::show(duckdb::DataChunk& stored, idx_t column, duckdb::Vector& shown) {
  values_[column]->ExecuteExpression(stored, shown);
}

}  // namespace tarn::sql
