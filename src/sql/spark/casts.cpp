#include "sql/spark/casts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "sql/spark/time_pattern.h"

namespace tarn::sql::spark {
namespace {

// Reads text without the spaces and control characters around it.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest(text) {
    const auto is_blank = [](unsigned char c) { return c <= ' ' || c == 0x7f; };
    while (!rest.empty() && is_blank(rest.front())) rest.remove_prefix(1);
    while (!rest.empty() && is_blank(rest.back())) rest.remove_suffix(1);
  }

  bool take(char c) {
    const bool found = rest.starts_with(c);
    rest.remove_prefix(found ? 1 : 0);
    return found;
  }

  int sign() { return !take('+') && take('-') ? -1 : 1; }

  std::string_view digits() {
    const std::string_view run(rest.begin(), std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }));
    rest.remove_prefix(run.size());
    return run;
  }

  // -1 unless it has a fitting number of digits.
  int number(std::size_t fewest, std::size_t most) {
    const std::string_view run = digits();
    int value = -1;
    if (run.size() >= fewest && run.size() <= most) std::from_chars(run.begin(), run.end(), value);
    return value;
  }

  std::string_view rest;
};

// yyyy, yyyy-m or yyyy-m-d. Only the last may have more after it, past a space or a T.
std::optional<std::int64_t> take_date(Cursor& cursor, std::size_t year_digits) {
  const int sign = cursor.sign();
  const int year = cursor.number(4, year_digits);
  Civil date{sign * year};
  if (cursor.take('-')) date.month = cursor.number(1, 2);
  const bool has_day = cursor.take('-');
  if (has_day) date.day = cursor.number(1, 2);
  if (year < 0 || !(cursor.rest.empty() || (has_day && (cursor.rest[0] == ' ' || cursor.rest[0] == 'T')))) {
    return std::nullopt;
  }
  return to_days(date);
}

std::optional<std::int64_t> parse_instant(std::string_view text, Zones& zones) {
  Cursor cursor(text);
  const auto days = take_date(cursor, 6);
  if (!days || std::abs(*days) > 106'000'000) return std::nullopt;
  std::int64_t wall = *days * kDay;
  int parts = 0;
  for (; parts < 3 && (parts == 0 ? cursor.take(' ') || cursor.take('T') : cursor.take(':')); ++parts) {
    static constexpr std::array kUnits = {3600 * kSecond, 60 * kSecond, kSecond};
    const int part = cursor.number(1, 2);
    if (part < 0 || part >= (parts == 0 ? 24 : 60)) return std::nullopt;
    wall += part * kUnits.at(parts);
  }
  if (parts == 3 && cursor.take('.')) {
    std::int64_t unit = kSecond;
    for (const char digit : cursor.digits()) wall += (digit - '0') * (unit /= 10);
  }
  if (cursor.rest.empty()) return zones.session().to_instant(wall);
  Zone* zone = parts == 3 ? zones.find(trim(cursor.rest)) : nullptr;
  return zone == nullptr ? std::nullopt : std::optional(zone->to_instant(wall));
}

template <class T>
std::optional<std::int64_t> parse_truncated(std::string_view text) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  if (cursor.rest.empty()) return std::nullopt;
  Wide value = 0;
  for (const char digit : cursor.digits()) {
    value = (value * 10) + (sign * (digit - '0'));
    if (value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max()) return std::nullopt;
  }
  if (cursor.take('.')) cursor.digits();
  return cursor.rest.empty() ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

std::optional<double> parse_double(std::string_view text) {
  Cursor cursor(text);
  const int sign = cursor.sign();
  std::string_view rest = cursor.rest;
  if (equals_ignoring_case(rest, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (equals_ignoring_case(rest, "inf") || equals_ignoring_case(rest, "infinity")) return sign * HUGE_VAL;
  if (rest.find_first_of("0123456789.") != 0) return std::nullopt;
  // Java's literals may end in their type.
  if (rest.find_last_of("dDfF") == rest.size() - 1) rest.remove_suffix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  if (end != rest.end()) return std::nullopt;
  if (error == std::errc::result_out_of_range) value = rest.find('-') == std::string_view::npos ? HUGE_VAL : 0;
  return sign * value;
}

template <class T>
T saturated(double value) {
  if (std::isnan(value)) return 0;
  if (value >= static_cast<double>(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
  return static_cast<T>(std::max<double>(value, std::numeric_limits<T>::min()));
}

template <class T>
std::optional<std::int64_t> to_integer(const Scalar& value, Zones& zones) {
  if (value.kind == Kind::Text) return parse_truncated<T>(value.text);
  if (value.kind == Kind::Date) return std::nullopt;
  if (value.is_real()) return saturated<T>(value.real);
  if (value.is_time()) return static_cast<T>(floor_div(*to_instant(value, zones), kSecond));
  return static_cast<T>(value.scale == 0 ? value.integer : value.integer / power_of_ten(value.scale));
}

// Java's BigDecimal gives very small numbers an exponent.
std::string java_decimal_text(Wide digits, int scale) {
  const int length = fmt::formatted_size("{}", digits) - (digits < 0 ? 1 : 0);
  const int exponent = length - 1 - scale;
  return exponent >= -6 ? decimal_text(digits, scale)
                        : fmt::format("{}E{}", decimal_text(digits, length - 1), exponent);
}

std::string wall_time_text(std::int64_t wall) {
  static const TimePattern kPattern("yyyy-MM-dd HH:mm:ss.SSSSSS");
  Zone utc("UTC");
  std::string text = kPattern.format(wall, utc);
  text.resize(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

}  // namespace

Wide power_of_ten(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Wide, 39> powers = {1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

std::string decimal_text(Wide digits, int scale) {
  std::string text = fmt::format("{:0{}}", digits, scale + (digits < 0 ? 2 : 1));
  return scale == 0 ? text : text.insert(text.size() - scale, ".");
}

double decimal_to_double(Wide digits, int scale) {
  if (scale == 0) return static_cast<double>(digits);
  // Dividing would round twice.
  return *parse_double(fmt::format("{}e{}", digits, -scale));
}

std::string to_text(const Scalar& value, Zones& zones) {
  switch (value.kind) {
    case Kind::Boolean:
      return value.integer != 0 ? "true" : "false";
    case Kind::Exact:
      return java_decimal_text(value.integer, value.scale);
    case Kind::Float:
      return java_text(static_cast<float>(value.real));
    case Kind::Double:
      return java_text(value.real);
    case Kind::Date: {
      const std::string text = wall_time_text(checked_time(value.integer * kDay));
      return text.substr(0, text.find(' '));
    }
    case Kind::WallTime:
      return wall_time_text(value.int64());
    case Kind::Instant:
      return wall_time_text(zones.session().to_wall(value.int64()));
    default:
      return std::string(value.text);
  }
}

std::optional<bool> to_boolean(const Scalar& value) {
  if (value.kind == Kind::Date) return std::nullopt;
  if (value.kind != Kind::Text) return value.is_real() ? value.real != 0 : value.integer != 0;
  const std::string word = lower(Cursor(value.text).rest);
  if (word == "t" || word == "true" || word == "y" || word == "yes" || word == "1") return true;
  if (word == "f" || word == "false" || word == "n" || word == "no" || word == "0") return false;
  return std::nullopt;
}

std::optional<std::int64_t> to_int(const Scalar& value, Zones& zones) { return to_integer<std::int32_t>(value, zones); }

std::optional<std::int64_t> to_bigint(const Scalar& value, Zones& zones) {
  return to_integer<std::int64_t>(value, zones);
}

std::optional<double> to_double(const Scalar& value, Zones& zones) {
  if (value.kind == Kind::Text) return parse_double(value.text);
  if (value.kind == Kind::Date) return std::nullopt;
  if (value.is_time()) return static_cast<double>(*to_instant(value, zones)) / kSecond;
  return value.is_real() ? value.real : decimal_to_double(value.integer, value.scale);
}

std::optional<std::int64_t> to_date(const Scalar& value, Zones& zones) {
  if (value.kind == Kind::Date) return value.int64();
  if (value.kind == Kind::WallTime) return floor_div(value.int64(), kDay);
  if (value.kind == Kind::Instant) return floor_div(zones.session().to_wall(value.int64()), kDay);
  Cursor cursor(value.text);
  return take_date(cursor, 7);
}

std::optional<std::int64_t> to_instant(const Scalar& value, Zones& zones) {
  if (value.kind == Kind::Instant) return value.int64();
  if (value.kind == Kind::WallTime) return zones.session().to_instant(value.int64());
  if (value.kind == Kind::Date) return zones.session().to_instant(checked_time(value.integer * kDay));
  if (value.kind == Kind::Text) return parse_instant(value.text, zones);
  if (value.kind == Kind::Boolean) return value.int64();
  if (value.is_real()) {
    if (!std::isfinite(value.real)) return std::nullopt;
    return checked_time(saturated<std::int64_t>(value.real * kSecond));
  }
  if (value.scale > 6) return checked_time(value.integer / power_of_ten(value.scale - 6));
  return checked_time(checked_time(value.integer) * power_of_ten(6 - value.scale));
}

}  // namespace tarn::sql::spark
