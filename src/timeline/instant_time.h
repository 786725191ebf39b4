// Instant times: yyyyMMddHHmmssSSS on the wall clock of the timeline's zone, compared as strings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tarn::timeline {

// "Wall" milliseconds count from 1970 as if the zone were UTC.
std::string format_instant(std::int64_t wall_ms);
std::optional<std::int64_t> parse_instant(std::string_view instant);

// Throws Invalid for an unknown zone.
std::int64_t to_wall_ms(std::int64_t utc_ms, const std::string& zone);
// In the hour that a change of clocks repeats, either reading.
std::int64_t to_utc_ms(std::int64_t wall_ms, const std::string& zone);

// Takes an instant, a date, or a date and time, as Spark's `as.of.instant` does.
std::string to_instant(std::string_view text);

}  // namespace tarn::timeline
