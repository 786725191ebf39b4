#include "table/heartbeat.h"

#include "base/error.h"
#include "storage/storage.h"

namespace tarn::table {

std::string heartbeat_path(const std::string& table_path, const std::string& instant) {
  return fmt::format("{}/.hoodie/.heartbeat/{}", table_path, instant);
}

bool is_alive(Env& env, const timeline::Snapshot& snapshot, const timeline::Instant& instant) {
  const auto beat = env.storage->stat(heartbeat_path(snapshot.path, instant.time));
  return beat && env.clock->now_ms() - beat->modified_ms < kHeartbeatLimitMs;
}

std::shared_ptr<void> keep_fresh(Env& env, std::string path, std::int64_t period_ms) {
  return env.clock->repeat(period_ms, [storage = env.storage, path = std::move(path)] {
    try {
      storage->touch(path);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next may succeed, and safety needs none.
    }
  });
}

}  // namespace tarn::table
