#include "catalog/schedule.h"

#include <algorithm>
#include <bitset>
#include <chrono>
#include <map>
#include <sstream>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "timeline/instant_time.h"

namespace tarn::catalog {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kDayMinutes = 1440;
constexpr std::int64_t kLongestShiftMinutes = 180;

struct Field {
  Field(const std::string& text, const char* role, int least, int most, std::string_view names = "")
      : is_star(text.starts_with('*')) {
    const auto number = [&](const std::string& word, int from) {
      const std::size_t named = word.size() == 3 ? names.find(lower(word) + " ") : std::string_view::npos;
      const std::int64_t value =
          named == std::string_view::npos ? parse_integer(word).value_or(-1) : least + std::int64_t(named / 4);
      if (value < from || value > most)
        fail(ErrorKind::Invalid, "the cron line's {} cannot be '{}': it goes from {} to {}", role, text, least, most);
      return static_cast<int>(value);
    };
    for (const std::string& item : split(text, ',')) {
      const std::size_t slash = item.find('/');
      const std::string range = item.substr(0, slash);
      const std::size_t dash = range.find('-');
      const int first = range == "*" ? least : number(range.substr(0, dash), least);
      int last = range == "*" || slash != std::string::npos ? most : first;
      if (dash != std::string::npos) last = number(range.substr(dash + 1), first);
      const int step = slash == std::string::npos ? 1 : number(item.substr(slash + 1), 1);
      for (int value = first; value <= last; value += step) values.set(value);
    }
  }

  std::bitset<64> values;
  bool is_star;
};

std::vector<std::string> fields_of(const std::string& line) {
  static const std::map<std::string, std::string> kShort = {{"@hourly", "0 * * * *"},
                                                            {"@daily", "0 0 * * *"},
                                                            {"@weekly", "0 0 * * 0"},
                                                            {"@monthly", "0 0 1 * *"},
                                                            {"@yearly", "0 0 1 1 *"}};
  std::istringstream words(kShort.contains(line) ? kShort.at(line) : line);
  std::vector<std::string> fields;
  for (std::string word; words >> word;) fields.push_back(word);
  if (fields.size() != 5)
    fail(ErrorKind::Invalid, "'{}' is not a cron line: it has a minute, hour, day, month and weekday", line);
  return fields;
}

// Times are minutes since 1970 on the wall clock.
struct Cron {
  explicit Cron(const std::vector<std::string>& fields)
      : minute(fields[0], "minute", 0, 59),
        hour(fields[1], "hour", 0, 23),
        day(fields[2], "day", 1, 31),
        month(fields[3], "month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec "),
        weekday(fields[4], "weekday", 0, 7, "sun mon tue wed thu fri sat ") {}

  bool has_day(std::int64_t wall) const {
    const std::chrono::sys_days days{std::chrono::days(wall / kDayMinutes)};
    const std::chrono::year_month_day date(days);
    const std::chrono::weekday name(days);
    const bool by_number = day.values[static_cast<unsigned>(date.day())];
    const bool by_name = weekday.values[name.c_encoding()] || weekday.values[name.iso_encoding()];
    return month.values[static_cast<unsigned>(date.month())] &&
           (day.is_star || weekday.is_star ? by_number && by_name : by_number || by_name);
  }
  bool has(std::int64_t wall) const {
    return minute.values[wall % 60] && hour.values[wall % kDayMinutes / 60] && has_day(wall);
  }

  Field minute;
  Field hour;
  Field day;
  Field month;
  Field weekday;
};

}  // namespace

std::int64_t Schedule::next_after(std::int64_t time_ms) const {
  if (kind != Kind::Cron) return kind == Kind::Every ? time_ms + period_ms : 0;
  const Cron line(fields_of(cron));
  const auto wall_at = [&](std::int64_t minute) { return timeline::to_wall_ms(minute * kMinuteMs, zone) / kMinuteMs; };
  const std::int64_t start = time_ms / kMinuteMs;
  std::int64_t passed = 0;
  for (std::int64_t back = 0; back <= kLongestShiftMinutes; ++back) passed = std::max(passed, wall_at(start - back));
  // The 29th of February can be eight years away.
  for (std::int64_t minute = start + 1; minute < start + (kDayMinutes * 366 * 8); ++minute) {
    const std::int64_t wall = wall_at(minute);
    if (line.hour.is_star) passed = wall - 1;
    while (passed < wall) {
      if (line.has(++passed)) return minute * kMinuteMs;
    }
    if (!line.has_day(wall))
      minute += std::max<std::int64_t>(0, kDayMinutes - (wall % kDayMinutes) - kLongestShiftMinutes);
  }
  fail(ErrorKind::Invalid, "the cron line '{}' names a day that never comes", cron);
}

std::string Schedule::day_at(std::int64_t time_ms) const {
  const std::string digits = timeline::format_instant(timeline::to_wall_ms(time_ms, zone));
  return fmt::format("{}-{}-{}", digits.substr(0, 4), digits.substr(4, 2), digits.substr(6, 2));
}

std::string Schedule::text() const {
  if (kind == Kind::Every) return fmt::format("EVERY INTERVAL {} SECOND", period_ms / 1000);
  if (kind == Kind::Cron) return fmt::format("CRON '{}' TIME ZONE '{}'", cron, zone);
  return kind == Kind::OnCommit ? "ON COMMIT" : "ON DEMAND";
}

}  // namespace tarn::catalog
