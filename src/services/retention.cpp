#include "services/retention.h"

#include <algorithm>

#include "base/error.h"
#include "table/pins.h"

namespace tarn::services {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kHourMs = 60 * kMinuteMs;

std::string start_of_last(const timeline::Snapshot& snapshot, std::int64_t commits) {
  if (std::ssize(snapshot.commits) < commits) return "";
  return std::prev(snapshot.commits.end(), commits)->first;
}

}  // namespace

std::string Hold::text() const {
  switch (kind) {
    case Kind::PendingWrite:
      return "the pending " + name + " " + position;
    case Kind::Consumer:
      return fmt::format("the consumer {} at {}", name, position == "0" ? "the start" : position);
    case Kind::Savepoint:
      return "the savepoint " + name;
    default:
      return "a running reader at " + position;
  }
}

std::vector<Hold> find_holds(Env& env, const timeline::Snapshot& snapshot) {
  std::vector<Hold> holds;
  for (const timeline::Instant& instant : snapshot.timeline->instants()) {
    if (instant.action == "savepoint")
      holds.push_back({Hold::Kind::Savepoint, std::string(snapshot.position_of(instant.time)), instant.time});
    if (instant.is_write() && !instant.is_completed())
      holds.push_back({Hold::Kind::PendingWrite, instant.time, instant.action});
  }
  for (const table::Pin& pin : table::list_pins(env, snapshot.path))
    holds.push_back({pin.consumer.empty() ? Hold::Kind::Reader : Hold::Kind::Consumer, pin.position, pin.consumer});
  return holds;
}

std::string retention_floor(Env& env, const timeline::Snapshot& snapshot, const table::UpkeepSettings& settings) {
  if (settings.retained_commits || settings.retained_hours) {
    return std::min(settings.retained_commits ? start_of_last(snapshot, *settings.retained_commits) : kEndOfTime,
                    settings.retained_hours ? time_ago(env, snapshot, *settings.retained_hours * kHourMs) : kEndOfTime);
  }
  // Every reader and writer pays for each commit that is kept, so a busy table keeps less than its hour.
  constexpr std::int64_t kFewest = 10;
  constexpr std::int64_t kMost = 600;
  const std::string busy = std::min(start_of_last(snapshot, kMost), time_ago(env, snapshot, 5 * kMinuteMs));
  return std::min(start_of_last(snapshot, kFewest), std::max(time_ago(env, snapshot, kHourMs), busy));
}

std::string held_floor(std::string floor, const std::vector<Hold>& holds) {
  for (const Hold& hold : holds) {
    if (hold.kind != Hold::Kind::Savepoint) floor = std::min(floor, hold.position);
  }
  return floor;
}

}  // namespace tarn::services
