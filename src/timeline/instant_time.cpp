#include "timeline/instant_time.h"

#include <chrono>

#include "base/error.h"
#include "base/text.h"

namespace tarn::timeline {

namespace chrono = std::chrono;

std::string format_instant(std::int64_t wall_ms) {
  const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(wall_ms)};
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}{:02}{:02}{:02}{:02}{:02}{:03}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<std::int64_t> parse_instant(std::string_view instant) {
  if (!all_digits(instant) || (instant.size() != 14 && instant.size() < 17)) return std::nullopt;
  const auto part = [&](std::size_t start, std::size_t size) {
    return static_cast<int>(parse_integer(instant.substr(start, size)).value_or(999));
  };
  const chrono::year_month_day date{chrono::year(part(0, 4)), chrono::month(part(4, 2)), chrono::day(part(6, 2))};
  if (!date.ok() || part(8, 2) > 23 || part(10, 2) > 59 || part(12, 2) > 59) return std::nullopt;
  const auto time = chrono::sys_days(date) + chrono::hours(part(8, 2)) + chrono::minutes(part(10, 2)) +
                    chrono::seconds(part(12, 2)) + chrono::milliseconds(part(14, 3));
  return time.time_since_epoch().count();
}

std::int64_t to_wall_ms(std::int64_t utc_ms, const std::string& zone) {
  if (zone == "UTC") return utc_ms;
  try {
    const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(utc_ms)};
    return chrono::locate_zone(zone)->to_local(time).time_since_epoch().count();
  } catch (const std::runtime_error&) {
    fail(ErrorKind::Invalid, "'{}' is not a time zone; give a name such as UTC or Asia/Shanghai", zone);
  }
}

std::int64_t to_utc_ms(std::int64_t wall_ms, const std::string& zone) {
  const std::int64_t guess_ms = wall_ms - (to_wall_ms(wall_ms, zone) - wall_ms);
  return wall_ms - (to_wall_ms(guess_ms, zone) - guess_ms);
}

std::string to_instant(std::string_view text) {
  constexpr std::string_view kPattern = "0000-00-00 00:00:00.000";
  std::string digits(trim(text));
  if (!all_digits(digits) && digits.size() <= kPattern.size()) {
    std::string kept;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const bool is_separator = kPattern[i] != '0' && (digits[i] == kPattern[i] || (i == 10 && digits[i] == 'T'));
      if (!is_separator) kept += kPattern[i] == '0' ? digits[i] : '?';
    }
    digits = kept;
    if (digits.size() >= 12) digits.resize(17, '0');
  }
  if (digits.size() == 8) digits.resize(17, '0');
  if (!parse_instant(digits)) {
    fail(ErrorKind::Invalid, "'{}' is not a time: give an instant such as 20260301020000123, or '2026-03-01 02:00:00'",
         text);
  }
  return digits;
}

}  // namespace tarn::timeline
