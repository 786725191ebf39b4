#include "table/row_filter.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"

namespace tarn::table {
namespace {

namespace compute = arrow::compute;
using Id = arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

bool compares_with(const Literal& value, Id::type type) {
  if (std::holds_alternative<bool>(value)) return type == Id::BOOL;
  if (std::holds_alternative<std::string>(value)) return arrow::is_binary_like(type) || type == Id::DECIMAL128;
  const bool is_time = type == Id::DATE32 || type == Id::TIMESTAMP;
  return arrow::is_numeric(type) || type == Id::DECIMAL128 || (is_time && std::holds_alternative<std::int64_t>(value));
}

// With its own digits, and wide enough that any column can be brought to the same scale.
arrow::Datum to_decimal(const std::string& text) {
  constexpr int kMostDigits = 38;
  arrow::Decimal256 number;
  int digits = 0;
  int scale = 0;
  if (!arrow::Decimal256::FromString(text, &number, &digits, &scale).ok() || std::max(digits, scale) > kMostDigits)
    fail(ErrorKind::Invalid, "a condition's value {} is not a decimal of at most {} digits", text, kMostDigits);
  return arrow::Decimal256Scalar(number, arrow::decimal256(std::max({1, digits, scale}), scale));
}

arrow::Datum to_scalar(const Literal& value, const TypePtr& type) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type->id() == Id::DECIMAL128) return to_decimal(*text);
    return unwrap(compute::Cast(arrow::Datum(*text), type), ErrorKind::Invalid);
  }
  if (type->id() == Id::DATE32) {
    const auto days =
        unwrap(compute::Cast(arrow::Datum(std::get<std::int64_t>(value)), arrow::int32()), ErrorKind::Invalid);
    return unwrap(compute::Cast(days, type));
  }
  if (type->id() == Id::TIMESTAMP) {
    return arrow::TimestampScalar(std::get<std::int64_t>(value), arrow::TimeUnit::MICRO,
                                  static_cast<const arrow::TimestampType&>(*type).timezone());
  }
  return std::visit([](const auto& plain) { return arrow::Datum(plain); }, value);
}

arrow::Datum is_in(const Condition& condition, const std::shared_ptr<arrow::Array>& column) {
  const auto builder = unwrap(arrow::MakeBuilder(column->type()));
  for (const Literal& value : condition.values) {
    arrow::Datum scalar = to_scalar(value, column->type());
    if (column->type_id() == Id::DECIMAL128 && std::holds_alternative<std::int64_t>(value)) {
      scalar = unwrap(compute::Cast(scalar, arrow::decimal128(38, 0)));
    }
    // A value that the column's type cannot hold equals none of its rows.
    if (const auto cast = compute::Cast(scalar, column->type()); cast.ok())
      check(builder->AppendScalar(*cast->scalar()));
  }
  return unwrap(compute::IsIn(column, compute::SetLookupOptions(unwrap(builder->Finish()))), ErrorKind::Invalid);
}

arrow::Datum evaluate(const Condition& condition, const std::shared_ptr<arrow::Array>& column) {
  static constexpr std::array kFunctions = {"",        "less",    "less_equal", "greater", "greater_equal",
                                            "is_null", "is_valid"};
  if (condition.comparison == Comparison::In) return is_in(condition, column);
  std::vector<arrow::Datum> arguments = {column};
  for (const Literal& value : condition.values) arguments.push_back(to_scalar(value, column->type()));
  return unwrap(compute::CallFunction(kFunctions.at(static_cast<std::size_t>(condition.comparison)), arguments),
                ErrorKind::Invalid);
}

}  // namespace

void check_condition(const Condition& condition, const TypePtr& type) {
  const bool tests_null = condition.comparison == Comparison::IsNull || condition.comparison == Comparison::IsNotNull;
  if (condition.comparison != Comparison::In && condition.values.size() != (tests_null ? 0 : 1)) {
    fail(ErrorKind::Invalid, "the condition on {} has {} values", condition.column, condition.values.size());
  }
  for (const Literal& value : condition.values) {
    if (const auto* text = std::get_if<std::string>(&value); text != nullptr && type->id() == Id::DECIMAL128)
      to_decimal(*text);
    if (compares_with(value, type->id())) continue;
    fail(ErrorKind::Invalid, "the condition on {} has a value that does not compare with {}", condition.column,
         type->ToString());
  }
}

std::vector<std::uint32_t> matching_rows(const std::vector<Condition>& filter, const arrow::ArrayVector& columns) {
  std::vector<std::uint32_t> rows(columns.at(0)->length());
  std::iota(rows.begin(), rows.end(), 0);
  for (std::size_t i = 0; i < filter.size(); ++i) {
    const arrow::BooleanArray holds(evaluate(filter[i], columns[i]).array());
    std::erase_if(rows, [&](std::uint32_t row) { return holds[row] != true; });
  }
  return rows;
}

}  // namespace tarn::table
