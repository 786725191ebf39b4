#include "sql/spark/calendar.h"

#include <array>
#include <duckdb/common/types/date.hpp>

#include "base/error.h"

namespace tarn::sql::spark {
namespace {

std::string full_zone_name(const std::string& name) {
  // Naming no zone spares loading the zone database.
  if (name == "UTC" || name == "Etc/UTC") return "";
  static const std::map<std::string_view, const char*> kJavaShortNames = {{"ACT", "Australia/Darwin"},
                                                                          {"AET", "Australia/Sydney"},
                                                                          {"AGT", "America/Argentina/Buenos_Aires"},
                                                                          {"ART", "Africa/Cairo"},
                                                                          {"AST", "America/Anchorage"},
                                                                          {"BET", "America/Sao_Paulo"},
                                                                          {"BST", "Asia/Dhaka"},
                                                                          {"CAT", "Africa/Harare"},
                                                                          {"CNT", "America/St_Johns"},
                                                                          {"CST", "America/Chicago"},
                                                                          {"CTT", "Asia/Shanghai"},
                                                                          {"EAT", "Africa/Addis_Ababa"},
                                                                          {"ECT", "Europe/Paris"},
                                                                          {"EST", "-05:00"},
                                                                          {"HST", "-10:00"},
                                                                          {"IET", "America/Indiana/Indianapolis"},
                                                                          {"IST", "Asia/Kolkata"},
                                                                          {"JST", "Asia/Tokyo"},
                                                                          {"MIT", "Pacific/Apia"},
                                                                          {"MST", "-07:00"},
                                                                          {"NET", "Asia/Yerevan"},
                                                                          {"NST", "Pacific/Auckland"},
                                                                          {"PLT", "Asia/Karachi"},
                                                                          {"PNT", "America/Phoenix"},
                                                                          {"PRT", "America/Puerto_Rico"},
                                                                          {"PST", "America/Los_Angeles"},
                                                                          {"SST", "Pacific/Guadalcanal"},
                                                                          {"VST", "Asia/Ho_Chi_Minh"}};
  const auto found = kJavaShortNames.find(name);
  return found == kJavaShortNames.end() ? name : found->second;
}

}  // namespace

std::int64_t checked_time(Wide microseconds) {
  constexpr std::int64_t kLimit = 9'200'000'000'000'000'000;
  if (microseconds < -kLimit || microseconds > kLimit) fail(ErrorKind::Invalid, "a timestamp is out of range");
  return static_cast<std::int64_t>(microseconds);
}

Civil to_civil(std::int64_t days) {
  Civil date;
  duckdb::Date::Convert(duckdb::date_t(static_cast<std::int32_t>(days)), date.year, date.month, date.day);
  return date;
}

std::optional<std::int64_t> to_days(const Civil& date) {
  duckdb::date_t days{};
  if (!duckdb::Date::TryFromDate(date.year, date.month, date.day, days)) return std::nullopt;
  return days.days;
}

int days_in_month(const Civil& date) { return duckdb::Date::MonthDays(date.year, date.month); }

std::string_view month_name(int month) {
  static constexpr std::array kNames = {"January", "February", "March",     "April",   "May",      "June",
                                        "July",    "August",   "September", "October", "November", "December"};
  return kNames.at(month);
}

std::string_view weekday_name(int day) {
  static constexpr std::array kNames = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
  return kNames.at(day);
}

Zone::Zone(const std::string& name) : zone_(full_zone_name(name)) {}

std::int64_t Zone::to_instant(std::int64_t wall) {
  const auto offset = zone_.offset_at_wall_time(floor_div(wall, kSecond));
  return wall - ((offset ? *offset : offset_seconds(wall - kDay)) * kSecond);
}

Zone& Zones::session() { return session_ ? *session_ : session_.emplace(session_name_); }

Zone* Zones::find(std::string_view name) {
  auto found = others_.find(name);
  if (found == others_.end()) {
    // Names come from data, so there may be no end of them.
    if (others_.size() > 2000) others_.clear();
    found = others_.emplace(name, std::nullopt).first;
    try {
      if (!name.empty()) found->second.emplace(found->first);
    } catch (const Error&) {
      return nullptr;
    }
  }
  return found->second ? &*found->second : nullptr;
}

Zone& Zones::named(std::string_view name) {
  if (Zone* zone = find(name)) return *zone;
  fail(ErrorKind::Invalid, "unknown time zone '{}'; give a name such as Asia/Shanghai, or an offset such as +08:00",
       name);
}

}  // namespace tarn::sql::spark
