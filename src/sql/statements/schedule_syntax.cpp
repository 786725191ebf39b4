// Schedules, as materialized views and sources spell them.
#include <duckdb/common/types/interval.hpp>

#include "base/error.h"
#include "sql/statements/derived.h"

namespace tarn::sql {

using catalog::Schedule;

std::int64_t interval_ms(const std::string& text) {
  const auto span = duckdb::IntervalValue::Get(duckdb::Value(text).DefaultCastAs(duckdb::LogicalType::INTERVAL));
  const std::int64_t span_ms = duckdb::Interval::GetMilli(span);
  if (span_ms < 1000) fail(ErrorKind::Invalid, "the interval must be at least a second");
  return span_ms;
}

Schedule parse_schedule(const Request& request, Parser& parser) {
  if (parser.accept("ON DEMAND")) return {};
  if (parser.accept("ON COMMIT")) return {.kind = Schedule::Kind::OnCommit};
  if (parser.accept("CRON")) {
    Schedule schedule{.kind = Schedule::Kind::Cron, .cron = parser.text("a cron line in quotes")};
    schedule.zone = parser.accept("TIME ZONE") ? parser.text("a zone in quotes") : request.session.time_zone();
    return schedule;
  }
  if (!parser.accept("EVERY")) parser.unexpected("ON DEMAND, ON COMMIT, EVERY or CRON");
  parser.accept("INTERVAL");
  std::string span = parser.atom("an interval");
  if (all_digits(span)) span += " " + parser.name("a unit, such as MINUTE");
  return {.kind = Schedule::Kind::Every, .period_ms = interval_ms(span)};
}

}  // namespace tarn::sql
