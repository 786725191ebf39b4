// Spark's functions of dates and times.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "sql/spark/native.h"

namespace tarn::sql::spark {
namespace {

// Dates and timestamps ignore the pattern. Anything else is read as text, so that 20260301 can be a date.
std::optional<std::int64_t> parse_first(Call& call) {
  if (call[0].is_time()) return to_instant(call[0], call.zones);
  return call.pattern(1).parse(to_text(call[0], call.zones), call.zones.session());
}

Result date_of(Call& call) {
  if (call[0].is_time()) return to_date(call[0], call.zones);
  if (call.size == 1) return to_date({.kind = Kind::Text, .text = to_text(call[0], call.zones)}, call.zones);
  const auto instant = parse_first(call);
  if (!instant) return std::nullopt;
  return to_date({.kind = Kind::Instant, .integer = *instant}, call.zones);
}

Result timestamp_of(Call& call) { return call.size == 1 ? to_instant(call[0], call.zones) : parse_first(call); }

Result to_unix_timestamp(Call& call) {
  const auto instant = parse_first(call);
  if (!instant) return std::nullopt;
  return *instant / kSecond;
}

Result from_unixtime(Call& call) {
  return call.pattern(1).format(checked_time(call[0].integer * kSecond), call.zones.session());
}

Result add_months(Call& call) {
  Civil date = to_civil(call[0].int64());
  const std::int64_t months = (std::int64_t{date.year} * 12) + date.month - 1 + call[1].int64();
  date.year = floor_div(months, 12);
  date.month = floor_mod(months, 12) + 1;
  date.day = std::min(date.day, days_in_month(date));
  const auto days = to_days(date);
  if (!days) fail(ErrorKind::Invalid, "a date is out of range");
  return days;
}

Result months_between(Call& call) {
  Zone& zone = call.zones.session();
  const auto split = [&](std::int64_t instant) {
    const std::int64_t days = floor_div(zone.to_wall(instant), kDay);
    return std::pair(to_civil(days), (instant - zone.to_instant(days * kDay)) / kSecond);
  };
  const auto [end, end_seconds] = split(call[0].int64());
  const auto [start, start_seconds] = split(call[1].int64());
  double months = ((end.year - start.year) * 12) + end.month - start.month;
  if (end.day == start.day || (end.day == days_in_month(end) && start.day == days_in_month(start))) return months;
  months += (((end.day - start.day) * 86'400.0) + end_seconds - start_seconds) / (31 * 86'400.0);
  const bool rounds = call.size < 3 || to_boolean(call[2]).value_or(true);
  return rounds ? std::floor((months * 1e8) + 0.5) / 1e8 : months;
}

Result truncate(Call& call) {
  const std::int64_t days = call[0].int64();
  const Civil date = to_civil(days);
  const std::string unit = lower(call[1].text);
  if (unit == "year" || unit == "yyyy" || unit == "yy") return to_days({date.year});
  if (unit == "quarter") return to_days({date.year, date.month - ((date.month - 1) % 3)});
  if (unit == "month" || unit == "mon" || unit == "mm") return days - date.day + 1;
  if (unit == "week") return days - weekday(days);
  return std::nullopt;
}

Result last_day(Call& call) {
  const Civil date = to_civil(call[0].int64());
  return call[0].integer + days_in_month(date) - date.day;
}

Result next_day(Call& call) {
  const std::string_view wanted = call[1].text;
  for (int day = 0; day < 7; ++day) {
    const std::size_t length = wanted.size() == 2 || wanted.size() == 3 ? wanted.size() : std::string_view::npos;
    if (equals_ignoring_case(wanted, weekday_name(day).substr(0, length))) {
      return call[0].integer + 1 + floor_mod(day - weekday(call[0].int64() + 1), 7);
    }
  }
  return std::nullopt;
}

Result days_between(Call& call) { return call[0].integer - call[1].integer; }

}  // namespace

const std::vector<Native>& date_functions() {
  using enum Parameter;
  using Type = duckdb::LogicalTypeId;
  static const std::vector<Native> kFunctions = {
      {"to_date", {Any, Text}, Type::DATE, date_of, 1},
      {"to_timestamp", {Any, Text}, Type::TIMESTAMP_TZ, timestamp_of, 1},
      {"timestamp", {Any}, Type::TIMESTAMP_TZ, timestamp_of},
      {"to_unix_timestamp", {Any, Text}, Type::BIGINT, to_unix_timestamp, 1},
      {"from_unixtime", {BigInt, Text}, Type::VARCHAR, from_unixtime, 1},
      {"date_format",
       {Instant, Text},
       Type::VARCHAR,
       [](Call& c) -> Result { return c.pattern(1).format(c[0].int64(), c.zones.session()); }},
      {"datediff", {Date, Date}, Type::INTEGER, days_between},
      {"date_diff", {Date, Date}, Type::INTEGER, days_between},
      {"dateadd", {Date, Int}, Type::DATE, [](Call& c) -> Result { return c[0].integer + c[1].integer; }},
      {"date_sub", {Date, Int}, Type::DATE, [](Call& c) -> Result { return c[0].integer - c[1].integer; }},
      {"add_months", {Date, Int}, Type::DATE, add_months},
      {"months_between", {Instant, Instant, Any}, Type::DOUBLE, months_between, 1},
      {"trunc", {Date, Text}, Type::DATE, truncate},
      {"last_day", {Date}, Type::DATE, last_day},
      {"next_day", {Date, Text}, Type::DATE, next_day},
      {"year", {Date}, Type::INTEGER, [](Call& c) -> Result { return to_civil(c[0].int64()).year; }},
      {"month", {Date}, Type::INTEGER, [](Call& c) -> Result { return to_civil(c[0].int64()).month; }},
      {"day", {Date}, Type::INTEGER, [](Call& c) -> Result { return to_civil(c[0].int64()).day; }},
      {"from_utc_timestamp",
       {Instant, Text},
       Type::TIMESTAMP_TZ,
       [](Call& c) -> Result { return c.zones.named(c[1].text).to_wall(c[0].int64()); }},
      {"to_utc_timestamp",
       {Instant, Text},
       Type::TIMESTAMP_TZ,
       [](Call& c) -> Result { return c.zones.named(c[1].text).to_instant(c[0].int64()); }},
      {"timestamp_seconds", {Number}, Type::TIMESTAMP_TZ, timestamp_of},
      {"timestamp_millis", {BigInt}, Type::TIMESTAMP_TZ, [](Call& c) -> Result { return c[0].integer * 1000; }},
      {"timestamp_micros", {BigInt}, Type::TIMESTAMP_TZ, [](Call& c) -> Result { return c[0].integer; }},
      {"unix_seconds", {Instant}, Type::BIGINT, [](Call& c) -> Result { return floor_div(c[0].int64(), kSecond); }},
      {"unix_millis", {Instant}, Type::BIGINT, [](Call& c) -> Result { return floor_div(c[0].int64(), 1000); }},
      {"unix_micros", {Instant}, Type::BIGINT, [](Call& c) -> Result { return c[0].integer; }},
      {"unix_date", {Date}, Type::INTEGER, [](Call& c) -> Result { return c[0].integer; }},
      {"date_from_unix_date", {Int}, Type::DATE, [](Call& c) -> Result { return c[0].integer; }},
  };
  return kFunctions;
}

}  // namespace tarn::sql::spark
