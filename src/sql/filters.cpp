#include "sql/filters.h"

#include <algorithm>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/constant_filter.hpp>
#include <duckdb/planner/filter/in_filter.hpp>
#include <duckdb/planner/filter/optional_filter.hpp>
#include <duckdb/storage/table/column_segment.hpp>
#include <optional>

namespace tarn::sql {
namespace {

using Kind = duckdb::TableFilterType;

std::optional<Comparison> to_comparison(duckdb::ExpressionType type) {
  using Type = duckdb::ExpressionType;
  switch (type) {
    case Type::COMPARE_EQUAL:
      return Comparison::In;
    case Type::COMPARE_LESSTHAN:
      return Comparison::Less;
    case Type::COMPARE_LESSTHANOREQUALTO:
      return Comparison::LessEqual;
    case Type::COMPARE_GREATERTHAN:
      return Comparison::Greater;
    case Type::COMPARE_GREATERTHANOREQUALTO:
      return Comparison::GreaterEqual;
    default:
      return std::nullopt;
  }
}

void add_comparison(std::optional<Comparison> comparison, const duckdb::vector<duckdb::Value>& values,
                    const std::string& column, std::vector<Condition>& conditions) {
  if (!comparison) return;
  Condition condition{column, *comparison};
  for (const auto& value : values) {
    auto literal = to_literal(value);
    if (!literal) return;
    condition.values.push_back(std::move(*literal));
  }
  conditions.push_back(std::move(condition));
}

// Only a choice between equalities says anything that a condition can.
void add_alternatives(const duckdb::ConjunctionOrFilter& filter, const std::string& column,
                      std::vector<Condition>& conditions) {
  Condition any{column, Comparison::In};
  for (const auto& child : filter.child_filters) {
    std::vector<Condition> implied;
    add_conditions(*child, column, implied);
    if (implied.empty() || implied[0].comparison != Comparison::In) return;
    any.values.insert(any.values.end(), implied[0].values.begin(), implied[0].values.end());
  }
  conditions.push_back(std::move(any));
}

}  // namespace

std::optional<Literal> to_literal(const duckdb::Value& value) {
  using Id = duckdb::LogicalTypeId;
  if (value.IsNull()) return std::nullopt;
  switch (value.type().id()) {
    case Id::BOOLEAN:
      return value.GetValue<bool>();
    case Id::INTEGER:
    case Id::DATE:
      return std::int64_t{value.GetValueUnsafe<std::int32_t>()};
    case Id::BIGINT:
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_TZ:
      return value.GetValueUnsafe<std::int64_t>();
    case Id::VARCHAR:
      return duckdb::StringValue::Get(value);
    default:
      return std::nullopt;
  }
}

bool has_literals(const duckdb::LogicalType& type) {
  using Id = duckdb::LogicalTypeId;
  const auto ids = {Id::BOOLEAN, Id::INTEGER, Id::DATE, Id::BIGINT, Id::TIMESTAMP, Id::TIMESTAMP_TZ, Id::VARCHAR};
  return std::ranges::count(ids, type.id()) > 0;
}

void add_conditions(const duckdb::TableFilter& filter, const std::string& column, std::vector<Condition>& conditions) {
  switch (filter.filter_type) {
    case Kind::CONSTANT_COMPARISON: {
      const auto& comparison = filter.Cast<duckdb::ConstantFilter>();
      return add_comparison(to_comparison(comparison.comparison_type), {comparison.constant}, column, conditions);
    }
    case Kind::IN_FILTER:
      return add_comparison(Comparison::In, filter.Cast<duckdb::InFilter>().values, column, conditions);
    case Kind::IS_NULL:
      return conditions.push_back({column, Comparison::IsNull});
    case Kind::IS_NOT_NULL:
      return conditions.push_back({column, Comparison::IsNotNull});
    case Kind::CONJUNCTION_OR:
      return add_alternatives(filter.Cast<duckdb::ConjunctionOrFilter>(), column, conditions);
    case Kind::CONJUNCTION_AND:
      for (const auto& child : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
        add_conditions(*child, column, conditions);
      return;
    case Kind::OPTIONAL_FILTER:
      if (const auto& child = filter.Cast<duckdb::OptionalFilter>().child_filter)
        add_conditions(*child, column, conditions);
      return;
    default:
      return;
  }
}

bool is_comparison(const duckdb::TableFilter& filter) {
  using Kind = duckdb::TableFilterType;
  const auto all = [](const auto& parts) {
    return std::ranges::all_of(parts, [](const auto& part) { return is_comparison(*part); });
  };
  switch (filter.filter_type) {
    case Kind::CONJUNCTION_OR:
      return all(filter.Cast<duckdb::ConjunctionOrFilter>().child_filters);
    case Kind::CONJUNCTION_AND:
      return all(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters);
    case Kind::OPTIONAL_FILTER: {
      const auto& child = filter.Cast<duckdb::OptionalFilter>().child_filter;
      return !child || is_comparison(*child);
    }
    default:
      return filter.filter_type != Kind::EXPRESSION_FILTER && filter.filter_type != Kind::STRUCT_EXTRACT;
  }
}

ChunkFilter::ChunkFilter(duckdb::ClientContext& context, const duckdb::TableFilterSet* filters) {
  if (filters == nullptr) return;
  for (const auto& [column, filter] : filters->filters) {
    tests_.push_back({column, filter.get(), duckdb::TableFilterState::Initialize(context, *filter)});
  }
}

void ChunkFilter::apply(duckdb::DataChunk& chunk) {
  duckdb::SelectionVector kept;
  duckdb::idx_t count = chunk.size();
  for (const Test& test : tests_) {
    if (count == 0) break;
    duckdb::UnifiedVectorFormat values;
    chunk.data[test.column].ToUnifiedFormat(chunk.size(), values);
    duckdb::ColumnSegment::FilterSelection(kept, chunk.data[test.column], values, *test.filter, *test.state,
                                           chunk.size(), count);
  }
  if (count < chunk.size()) chunk.Slice(kept, count);
}

}  // namespace tarn::sql
