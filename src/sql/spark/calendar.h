// Days, wall clocks and time zones, as Java counts them. Instants and wall times are microseconds since 1970.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "sources/time_zone.h"

namespace tarn::sql::spark {

using Wide = __int128;

inline constexpr std::int64_t kSecond = 1'000'000;
inline constexpr std::int64_t kDay = 86'400 * kSecond;

constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) { return (a % b) + (a % b < 0 ? b : 0); }

// Throws for a time so far off that arithmetic on it could overflow.
std::int64_t checked_time(Wide microseconds);

struct Civil {
  std::int32_t year = 1970;
  std::int32_t month = 1;
  std::int32_t day = 1;
};

Civil to_civil(std::int64_t days);
std::optional<std::int64_t> to_days(const Civil& date);  // Empty if there is no such day.
int days_in_month(const Civil& date);
inline int weekday(std::int64_t days) { return floor_mod(days + 3, 7); }  // Monday is 0.

// Both count from 0, and weeks start on Monday.
std::string_view month_name(int month);
std::string_view weekday_name(int day);

class Zone {
 public:
  explicit Zone(const std::string& name);

  std::int64_t offset_seconds(std::int64_t instant) { return zone_.offset_at_instant(floor_div(instant, kSecond)); }
  std::int64_t to_wall(std::int64_t instant) { return instant + (offset_seconds(instant) * kSecond); }
  // A time that the clocks skip or repeat takes the offset from before the change.
  std::int64_t to_instant(std::int64_t wall);

 private:
  sources::TimeZone zone_;
};

// Looks each zone up once, and only when it is needed. Not thread safe.
class Zones {
 public:
  explicit Zones(std::string session) : session_name_(std::move(session)) {}

  Zone& session();
  // These two results last until the next call. `find` gives null for an unknown name, and `named` throws.
  Zone* find(std::string_view name);
  Zone& named(std::string_view name);

 private:
  std::string session_name_;
  std::optional<Zone> session_;
  std::map<std::string, std::optional<Zone>, std::less<>> others_;
};

}  // namespace tarn::sql::spark
