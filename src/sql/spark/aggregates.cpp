#include "sql/spark/aggregates.h"

#include <atomic>
#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/create_sort_key.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <unordered_set>

#include "sql/spark/native.h"

namespace tarn::sql::spark {
namespace {

using duckdb::AggregateFunction;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::LogicalType;
using Type = duckdb::LogicalTypeId;
using BindData = duckdb::unique_ptr<duckdb::FunctionData>;

// The same in every database. DuckDB gives it out only through the catalog.
std::atomic<duckdb::aggregate_finalize_t> finalize_list = nullptr;

AggregateFunction builtin(duckdb::ClientContext& context, const std::string& name,
                          const duckdb::vector<LogicalType>& arguments) {
  return duckdb::Catalog::GetSystemCatalog(context)
      .GetEntry<duckdb::AggregateFunctionCatalogEntry>(context, DEFAULT_SCHEMA, name)
      .functions.GetFunctionByArguments(context, arguments);
}

// DuckDB's lists, less their nulls and perhaps their repeats. No rows give an empty list.
template <bool Unique>
void finalize_collect(duckdb::Vector& states, duckdb::AggregateInputData& input, duckdb::Vector& result, idx_t count,
                      idx_t offset) {
  duckdb::Vector lists(result.GetType(), count);
  finalize_list.load()(states, input, lists, count, 0);
  duckdb::Vector& items = ListVector::GetEntry(lists);
  const idx_t item_count = ListVector::GetListSize(lists);
  duckdb::Vector keys(Type::BLOB, Unique ? item_count : 0);
  if (Unique && item_count > 0) {
    const duckdb::OrderModifiers order(duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST);
    duckdb::CreateSortKeyHelpers::CreateSortKey(items, item_count, order, keys);
    keys.Flatten(item_count);
  }
  duckdb::SelectionVector kept(item_count);
  idx_t kept_count = 0;
  for (idx_t group = 0; group < count; ++group) {
    const auto list = duckdb::FlatVector::GetData<duckdb::list_entry_t>(lists)[group];
    const idx_t first = kept_count;
    std::unordered_set<std::string_view> seen;
    for (idx_t item = list.offset; item < list.offset + list.length; ++item) {
      if (duckdb::FlatVector::IsNull(items, item)) continue;
      if constexpr (Unique) {
        const auto& key = duckdb::FlatVector::GetData<duckdb::string_t>(keys)[item];
        if (!seen.emplace(key.GetData(), key.GetSize()).second) continue;
      }
      kept.set_index(kept_count++, item);
    }
    duckdb::FlatVector::GetData<duckdb::list_entry_t>(result)[offset + group] = {
        ListVector::GetListSize(result) + first, kept_count - first};
  }
  ListVector::Append(result, items, kept, kept_count);
}

template <bool Unique>
BindData bind_collect(duckdb::ClientContext& context, AggregateFunction& function, Expressions& arguments) {
  require_known_types(arguments);
  AggregateFunction list = builtin(context, "list", {arguments[0]->return_type});
  BindData data = list.GetBindCallback()(context, list, arguments);
  finalize_list = std::exchange(list.finalize, finalize_collect<Unique>);
  list.name = function.name;
  list.arguments = {arguments[0]->return_type};
  list.SetBindCallback(bind_collect<Unique>);
  function = std::move(list);
  return data;
}

// DuckDB would count a negative one from the top.
void check_fraction(const duckdb::Value& value) {
  if (value.IsNull()) return;
  if (value.type().id() == Type::LIST) {
    for (const duckdb::Value& item : duckdb::ListValue::GetChildren(value)) check_fraction(item);
  } else if (const auto fraction = value.GetValue<double>(); fraction < 0 || fraction > 1) {
    throw duckdb::BinderException("a percentile must be between 0 and 1");
  }
}

// An exact answer meets any accuracy, so a third argument is dropped.
template <bool Interpolates>
BindData bind_percentile(duckdb::ClientContext& context, AggregateFunction& function, Expressions& arguments) {
  require_known_types(arguments);
  arguments.resize(2);
  if (arguments[1]->IsFoldable()) check_fraction(duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[1]));
  const LogicalType& given = arguments[0]->return_type;
  const LogicalType input = Interpolates || given == Type::VARCHAR ? Type::DOUBLE : given;
  arguments[0] = duckdb::BoundCastExpression::AddCastToType(context, std::move(arguments[0]), input);
  const bool has_several = arguments[1]->return_type.id() == Type::LIST;
  function = builtin(context, Interpolates ? "quantile_cont" : "quantile_disc",
                     {input, has_several ? LogicalType::LIST(Type::DOUBLE) : LogicalType(Type::DOUBLE)});
  return function.GetBindCallback()(context, function, arguments);
}

AggregateFunction define(const char* name, const duckdb::vector<LogicalType>& arguments,
                         duckdb::bind_aggregate_function_t bind) {
  AggregateFunction function(arguments, Type::ANY, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, bind);
  function.name = name;
  return function;
}

}  // namespace

std::vector<AggregateFunction> aggregate_functions() {
  constexpr Type kAny = Type::ANY;
  return {
      define("collect_list", {kAny}, bind_collect<false>),
      define("collect_set", {kAny}, bind_collect<true>),
      define("percentile", {kAny, kAny}, bind_percentile<true>),
      define("percentile_approx", {kAny, kAny}, bind_percentile<false>),
      define("percentile_approx", {kAny, kAny, kAny}, bind_percentile<false>),
      define("approx_percentile", {kAny, kAny}, bind_percentile<false>),
      define("approx_percentile", {kAny, kAny, kAny}, bind_percentile<false>),
  };
}

}  // namespace tarn::sql::spark
