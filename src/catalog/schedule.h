// When something runs by itself.
#pragma once

#include <cstdint>
#include <string>

namespace tarn::catalog {

struct Schedule {
  enum class Kind : std::uint8_t { OnDemand, OnCommit, Every, Cron };

  bool is_timed() const { return kind == Kind::Every || kind == Kind::Cron; }
  // The first time after this one; 0 unless it is timed. Throws Invalid for a bad or impossible cron line or zone.
  // As in Vixie's cron, a line that names its hours runs once on a day when the clocks skip or repeat that time.
  std::int64_t next_after(std::int64_t time_ms) const;
  std::string day_at(std::int64_t time_ms) const;  // In its zone, as 2026-03-01.
  std::string text() const;                        // As SQL spells it.

  Kind kind = Kind::OnDemand;
  std::int64_t period_ms = 0;
  std::string cron;  // Minute, hour, day of the month, month and day of the week.
  std::string zone = "UTC";
};

}  // namespace tarn::catalog
