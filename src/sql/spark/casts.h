// Spark's casts without ANSI mode: what cannot be converted is null, and integers wrap around.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sql/spark/calendar.h"

namespace tarn::sql::spark {

enum class Kind : std::uint8_t { Boolean, Exact, Float, Double, Text, Date, WallTime, Instant };

// A value that is not null.
struct Scalar {
  Kind kind = Kind::Exact;
  int scale = 0;     // Of a decimal.
  Wide integer = 0;  // Also a decimal's digits, a date's days, and a time's microseconds.
  double real = 0;
  std::string_view text;

  bool is_real() const { return kind == Kind::Float || kind == Kind::Double; }
  bool is_time() const { return kind == Kind::Date || kind == Kind::WallTime || kind == Kind::Instant; }
  std::int64_t int64() const { return static_cast<std::int64_t>(integer); }
};

Wide power_of_ten(int exponent);                   // Up to 38.
std::string decimal_text(Wide digits, int scale);  // Never with an exponent.
double decimal_to_double(Wide digits, int scale);  // The scale may be negative.

std::string to_text(const Scalar& value, Zones& zones);
std::optional<bool> to_boolean(const Scalar& value);
std::optional<std::int64_t> to_int(const Scalar& value, Zones& zones);
std::optional<std::int64_t> to_bigint(const Scalar& value, Zones& zones);
std::optional<double> to_double(const Scalar& value, Zones& zones);
std::optional<std::int64_t> to_date(const Scalar& value, Zones& zones);
std::optional<std::int64_t> to_instant(const Scalar& value, Zones& zones);

}  // namespace tarn::sql::spark
