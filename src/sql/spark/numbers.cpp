// Spark's functions of numbers.
#include <algorithm>
#include <cmath>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>

#include "base/error.h"
#include "sql/spark/native.h"

namespace tarn::sql::spark {
namespace {

using duckdb::LogicalType;
using Type = duckdb::LogicalTypeId;

constexpr int kMostDigits = 38;

struct Decimal {
  Wide digits = 0;
  int scale = 0;
};

// The shortest decimal that reads back as `value`, which is what Java rounds.
Decimal shortest_decimal(double value) {
  const std::string text = fmt::format("{}", std::abs(value));
  const std::size_t exponent = text.find('e');
  Decimal decimal{.scale = exponent == std::string::npos ? 0 : -std::stoi(text.substr(exponent + 1))};
  bool is_fraction = false;
  for (const char c : std::string_view(text).substr(0, exponent)) {
    if (is_fraction) ++decimal.scale;
    is_fraction = is_fraction || c == '.';
    if (c != '.') decimal.digits = (decimal.digits * 10) + (c - '0');
  }
  if (value < 0) decimal.digits = -decimal.digits;
  return decimal;
}

// Drops the last `count` digits; a half goes to the even neighbour.
Wide drop_digits(Wide digits, std::int64_t count) {
  if (count > kMostDigits) return 0;
  const Wide unit = power_of_ten(count);
  const Wide kept = digits / unit;
  const Wide dropped = digits < 0 ? -(digits % unit) : digits % unit;
  const bool rounds_away = dropped > unit - dropped || (dropped == unit - dropped && kept % 2 != 0);
  return rounds_away ? kept + (digits < 0 ? -1 : 1) : kept;
}

Wide add_zeros(Wide digits, int count) {
  Wide product = 0;
  const Wide limit = power_of_ten(kMostDigits);
  if (__builtin_mul_overflow(digits, power_of_ten(count), &product) || product >= limit || product <= -limit) {
    fail(ErrorKind::Invalid, "a decimal needs more than {} digits", kMostDigits);
  }
  return product;
}

// Spark's type for an argument that must be a number. Spark has no unsigned types.
LogicalType number_type(const Expression& argument) {
  const LogicalType& type = argument->return_type;
  if (!type.IsNumeric()) return Type::DOUBLE;
  return type.IsUnsigned() ? Type::HUGEINT : type;
}

LogicalType bround_type(duckdb::ClientContext& context, const Expressions& arguments) {
  LogicalType type = number_type(arguments[0]);
  if (type.id() != Type::DECIMAL) return type;
  int places = 0;
  if (arguments.size() > 1) {
    if (!arguments[1]->IsFoldable()) throw duckdb::BinderException("bround of a decimal needs a constant scale");
    if (!arguments[1]->return_type.IsIntegral() && arguments[1]->return_type != Type::SQLNULL) {
      throw duckdb::BinderException("bround of a decimal needs an integer scale");
    }
    const duckdb::Value value = duckdb::ExpressionExecutor::EvaluateScalar(context, *arguments[1]);
    if (!value.IsNull()) places = std::max(value.GetValue<std::int32_t>(), -kMostDigits);
  }
  const int scale = duckdb::DecimalType::GetScale(type);
  const int whole = duckdb::DecimalType::GetWidth(type) - scale + 1;
  const int kept = std::clamp(places, 0, scale);
  return LogicalType::DECIMAL(std::min(std::max(whole, 1 - places) + kept, kMostDigits), kept);
}

Result bround(Call& call) {
  const Scalar& value = call[0];
  const std::int64_t places = call.size > 1 ? call[1].int64() : 0;
  if (value.is_real()) {
    if (!std::isfinite(value.real)) return value.real;
    const Decimal decimal = shortest_decimal(value.real);
    if (places >= decimal.scale) return value.real + 0.0;
    return decimal_to_double(drop_digits(decimal.digits, decimal.scale - places), std::max<std::int64_t>(places, -400));
  }
  if (places >= value.scale) return value.integer;
  return add_zeros(drop_digits(value.integer, value.scale - places), std::clamp<std::int64_t>(-places, 0, kMostDigits));
}

// Digits before and after the point. An integer literal counts only the digits that it has.
std::pair<int, int> digits_of(const Expression& argument) {
  if (argument->GetExpressionClass() == duckdb::ExpressionClass::BOUND_CONSTANT && argument->return_type.IsIntegral()) {
    const std::string text = argument->Cast<duckdb::BoundConstantExpression>().value.ToString();
    return {text.size() - (text[0] == '-' ? 1 : 0), 0};
  }
  if (argument->return_type == Type::BIGINT) return {20, 0};
  std::uint8_t width = 0;
  std::uint8_t scale = 0;
  argument->return_type.GetDecimalProperties(width, scale);
  return {width - scale, scale};
}

LogicalType pmod_type(duckdb::ClientContext& /*context*/, const Expressions& arguments) {
  if (arguments[0]->return_type == Type::SQLNULL) return number_type(arguments[1]);
  if (arguments[1]->return_type == Type::SQLNULL) return number_type(arguments[0]);
  const LogicalType left = number_type(arguments[0]);
  const LogicalType right = number_type(arguments[1]);
  if (left.id() != Type::DECIMAL && right.id() != Type::DECIMAL) return LogicalType::ForceMaxLogicalType(left, right);
  if (left.IsFloating() || right.IsFloating()) return Type::DOUBLE;
  const auto [left_whole, left_scale] = digits_of(arguments[0]);
  const auto [right_whole, right_scale] = digits_of(arguments[1]);
  const int scale = std::max(left_scale, right_scale);
  return LogicalType::DECIMAL(std::min(std::min(left_whole, right_whole) + scale, kMostDigits), scale);
}

Result pmod(Call& call) {
  if (call[0].is_real() || call[1].is_real()) {
    const double divisor = *to_double(call[1], call.zones);
    if (divisor == 0) return std::nullopt;
    const double remainder = std::fmod(*to_double(call[0], call.zones), divisor);
    return remainder < 0 ? std::fmod(remainder + divisor, divisor) : remainder;
  }
  const int scale = std::max(call[0].scale, call[1].scale);
  const Wide divisor = add_zeros(call[1].integer, scale - call[1].scale);
  if (divisor == 0) return std::nullopt;
  const Wide remainder = add_zeros(call[0].integer, scale - call[0].scale) % divisor;
  const Wide result = remainder < 0 && divisor > 0 ? remainder + divisor : remainder;
  // Spark's type is too narrow for some results.
  const bool fits = call.precision == 0 || result < power_of_ten(call.precision);
  return fits ? Result(result) : std::nullopt;
}

// Without a sign, and with at most `places` decimals.
std::string rounded_text(const Scalar& value, int places) {
  const Decimal decimal = value.is_real() ? shortest_decimal(value.real) : Decimal{value.integer, value.scale};
  const Wide size = decimal.digits < 0 ? -decimal.digits : decimal.digits;
  if (decimal.scale < 0) return decimal_text(size, 0).append(-decimal.scale, '0');
  if (decimal.scale <= places) return decimal_text(size, decimal.scale);
  if (value.is_real()) return fmt::format("{:.{}f}", std::abs(value.real), places);
  return decimal_text(drop_digits(size, decimal.scale - places), places);
}

Result format_number(Call& call) {
  if (call[1].kind == Kind::Text) {
    fail(ErrorKind::Unsupported, "format_number takes a number of decimals; patterns are unsupported");
  }
  const Scalar& value = call[0];
  const std::int64_t wanted = to_int(call[1], call.zones).value_or(-1);
  if (wanted < 0) return std::nullopt;
  if (std::isnan(value.real)) return std::string("NaN");
  const std::string sign = value.integer < 0 || std::signbit(value.real) ? "-" : "";
  if (std::isinf(value.real)) return sign + "∞";
  const int places = std::min<std::int64_t>(wanted, 340);  // Java's limit for doubles.
  std::string text = rounded_text(value, places);
  const std::size_t point = std::min(text.find('.'), text.size());
  if (places > 0 && point == text.size()) text += '.';
  if (places > 0) text.resize(point + 1 + places, '0');
  for (std::size_t at = point; at > 3;) text.insert(at -= 3, ",");
  return sign + text;
}

Result double_of(Call& call) { return to_double(call[0], call.zones); }

}  // namespace

const std::vector<Native>& number_functions() {
  using enum Parameter;
  static const std::vector<Native> kFunctions = {
      {"boolean", {Any}, Type::BOOLEAN, [](Call& c) -> Result { return to_boolean(c[0]); }},
      {"int", {Any}, Type::INTEGER, [](Call& c) -> Result { return to_int(c[0], c.zones); }},
      {"bigint", {Any}, Type::BIGINT, [](Call& c) -> Result { return to_bigint(c[0], c.zones); }},
      {"float", {Any}, Type::FLOAT, double_of},
      {"double", {Any}, Type::DOUBLE, double_of},
      {"bround", {Number, Int}, Type::ANY, bround, 1, bround_type},
      {"pmod", {Number, Number}, Type::ANY, pmod, 0, pmod_type},
      {"format_number", {Number, Any}, Type::VARCHAR, format_number},
  };
  return kFunctions;
}

}  // namespace tarn::sql::spark
