#include "catalog/schedule.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tarn/error.h"
#include "timeline/instant_time.h"

namespace tarn::catalog {
namespace {

using Times = std::vector<std::string>;

// Times are yyyyMMddHHmm in UTC.
Times firings(const char* line, const char* zone, const std::string& after, int count) {
  const Schedule schedule{.kind = Schedule::Kind::Cron, .cron = line, .zone = zone};
  Times times;
  for (auto time_ms = timeline::parse_instant(after + "00000").value_or(0); count > 0; --count) {
    time_ms = schedule.next_after(time_ms);
    times.push_back(timeline::format_instant(time_ms).substr(0, 12));
  }
  return times;
}

TEST(Schedule, ReadsListsRangesStepsAndNames) {
  EXPECT_EQ(firings("10-30/20,45 9 * * MON-tue", "UTC", "202603020910", 3),
            (Times{"202603020930", "202603020945", "202603030910"}));
  EXPECT_EQ(firings("@daily", "Asia/Shanghai", "202603011559", 2), (Times{"202603011600", "202603021600"}));
  EXPECT_EQ(firings("0 0 29 feb *", "UTC", "202603010000", 1), Times{"202802290000"});
}

TEST(Schedule, EitherKindOfDayWillDo) {
  EXPECT_EQ(firings("0 0 10 * 7", "UTC", "202603020000", 3), (Times{"202603080000", "202603100000", "202603150000"}));
}

TEST(Schedule, AFixedTimeRunsOnceWhenTheClocksChange) {
  EXPECT_EQ(firings("30 2 * * *", "Europe/Berlin", "202603281200", 2), (Times{"202603290100", "202603300030"}));
  EXPECT_EQ(firings("30 2 * * *", "Europe/Berlin", "202610241200", 2), (Times{"202610250030", "202610260130"}));
  EXPECT_EQ(firings("30 * * * *", "Europe/Berlin", "202610250000", 2), (Times{"202610250030", "202610250130"}));
}

TEST(Schedule, RefusesWhatIsNoCronLine) {
  for (const char* line : {"", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 31 2 *", "a b c d e"})
    EXPECT_THROW(firings(line, "UTC", "202603010000", 1), Error) << line;
  EXPECT_THROW(firings("* * * * *", "Mars/Olympus", "202603010000", 1), Error);
}

}  // namespace
}  // namespace tarn::catalog
