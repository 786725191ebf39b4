#include "sql/views/aggregates.h"

#include <algorithm>
#include <duckdb/common/types/hugeint.hpp>
#include <duckdb/common/vector_operations/binary_executor.hpp>
#include <duckdb/function/function_binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>

namespace tarn::sql::views {
namespace {

using duckdb::BoundAggregateExpression;
using duckdb::Hugeint;
using duckdb::hugeint_t;
using duckdb::LogicalType;
using duckdb::Value;

bool adds_exactly(const LogicalType& type) {
  return (type.IsIntegral() && type.id() != duckdb::LogicalTypeId::UHUGEINT) ||
         type.id() == duckdb::LogicalTypeId::DECIMAL;
}

bool is_plain(const BoundAggregateExpression& call) {
  return !call.IsDistinct() && !call.filter && !call.order_bys && call.children.size() <= 1;
}

void divide(duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, duckdb::Vector& result) {
  duckdb::Vector& sums = arguments.data[0];
  duckdb::Vector& counts = arguments.data[1];
  if (sums.GetType() == LogicalType::DOUBLE) {
    return duckdb::BinaryExecutor::Execute<double, std::int64_t, double>(
        sums, counts, result, arguments.size(), [](double sum, std::int64_t count) { return sum / double(count); });
  }
  if (sums.GetType().InternalType() != duckdb::PhysicalType::INT128)
    throw duckdb::InvalidInputException("tarn_average is for tarn's own use");
  const bool has_scale = sums.GetType().id() == duckdb::LogicalTypeId::DECIMAL;
  const double unit =
      has_scale ? Hugeint::Cast<double>(Hugeint::POWERS_OF_TEN[duckdb::DecimalType::GetScale(sums.GetType())]) : 1;
  // DuckDB divides sums of 16-bit values in less precision than others.
  const bool is_narrow = arguments.GetValue(2, 0) == Value::BOOLEAN(true);
  duckdb::BinaryExecutor::Execute<hugeint_t, std::int64_t, double>(
      sums, counts, result, arguments.size(), [&](hugeint_t sum, std::int64_t count) {
        return is_narrow ? Hugeint::Cast<double>(sum) / (double(count) * unit)
                         : double(Hugeint::Cast<long double>(sum) / (static_cast<long double>(count) * unit));
      });
}

// These functions pass over nulls, so a FILTER can move into the argument.
Expr filtered_argument(const BoundAggregateExpression& call) {
  auto value = call.children.empty() ? constant(Value(1))->Copy() : call.children[0]->Copy();
  if (!call.filter) return value;
  auto null = constant(Value(value->return_type))->Copy();
  return std::make_shared<duckdb::BoundCaseExpression>(call.filter->Copy(), std::move(value), std::move(null));
}

}  // namespace

Role role_of(const Expr& aggregate) {
  const auto& call = aggregate->Cast<BoundAggregateExpression>();
  const std::string& name = call.function.name;
  if (!is_plain(call)) return Role::Other;
  if (name == "count" || name == "count_star") return Role::Count;
  if (name == "min" || name == "max") return name == "min" ? Role::Min : Role::Max;
  if (name != "sum") return Role::Other;
  if (adds_exactly(call.children[0]->return_type)) return Role::ExactSum;
  return call.return_type == LogicalType::DOUBLE ? Role::FloatSum : Role::Other;
}

Expr argument_of(const Expr& aggregate) {
  const auto& arguments = aggregate->Cast<BoundAggregateExpression>().children;
  return arguments.empty() ? nullptr : Expr(aggregate, arguments[0].get());
}

bool is_repeatable(const Expr& aggregate) {
  const auto& call = aggregate->Cast<BoundAggregateExpression>();
  const std::string& name = call.function.name;
  if (name == "sum" || name == "avg") return adds_exactly(call.children[0]->return_type);
  return name == "count" || name == "count_star" || name == "min" || name == "max" || name == "bool_and" ||
         name == "bool_or";
}

bool ignores_repeats(const Expr& aggregate) {
  const Role role = role_of(aggregate);
  return role == Role::Min || role == Role::Max ||
         (aggregate->Cast<BoundAggregateExpression>().IsDistinct() && is_repeatable(aggregate));
}

std::size_t add_once(Exprs& outputs, const Expr& output) {
  const auto same = std::ranges::find_if(
      outputs, [&](const Expr& other) { return other->Equals(*output) && other->ToString() == output->ToString(); });
  if (same != outputs.end()) return same - outputs.begin();
  outputs.push_back(output);
  return outputs.size() - 1;
}

Expr take_apart(duckdb::ClientContext& context, const Expr& aggregate, Exprs& outputs) {
  const auto keep = [&](const Expr& part) { return column(0, add_once(outputs, part), part->return_type); };
  const auto& call = aggregate->Cast<BoundAggregateExpression>();
  const std::string& name = call.function.name;
  if (call.IsDistinct() || call.order_bys || call.children.size() > 1) return keep(aggregate);
  const Expr argument = filtered_argument(call);
  const auto part = [&](const std::string& function) { return keep(views::aggregate(context, function, argument)); };
  if (name == "count" || name == "count_star") {
    const bool counts_rows = argument->GetExpressionType() == duckdb::ExpressionType::VALUE_CONSTANT &&
                             !argument->Cast<duckdb::BoundConstantExpression>().value.IsNull();
    return counts_rows ? keep(views::aggregate(context, "count", nullptr)) : part("count");
  }
  const LogicalType& type = argument->return_type;
  const bool adds = adds_exactly(type) || type == LogicalType::DOUBLE;
  if (name == "min" || name == "max" || (name == "sum" && adds)) return part(name);
  if ((name != "avg" && name != "mean") || !adds) return keep(aggregate);
  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> parts;
  for (const Expr& each :
       {part("sum"), part("count"), constant(Value::BOOLEAN(type.InternalType() == duckdb::PhysicalType::INT16))})
    parts.push_back(each->Copy());
  return duckdb::FunctionBinder(context).BindScalarFunction(average_function(), std::move(parts));
}

Grouping::Grouping(const Rel& whole) : keys(whole->keys) {
  Exprs read(whole->outputs.begin(), whole->outputs.begin() + static_cast<std::ptrdiff_t>(keys));
  for (std::size_t i = 0; i < keys; ++i) outputs.push_back(column(0, i, whole->types[i]));
  for (std::size_t i = keys; i < whole->outputs.size(); ++i) {
    auto call = whole->outputs[i]->Copy();
    duckdb::ExpressionIterator::EnumerateChildren(*call, [&](duckdb::unique_ptr<duckdb::Expression>& argument) {
      argument = column(0, add_once(read, argument->Copy()), argument->return_type)->Copy();
    });
    outputs.push_back(std::move(call));
  }
  body = select(whole->inputs, whole->conditions, std::move(read));
}

duckdb::ScalarFunction average_function() {
  return {"tarn_average", {LogicalType::ANY, LogicalType::BIGINT, LogicalType::BOOLEAN}, LogicalType::DOUBLE, divide};
}

}  // namespace tarn::sql::views
