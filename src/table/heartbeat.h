// Hudi's sign of life for a pending instant: a file whose modification time is renewed. It only decides when a
// rollback is tried; a wrong guess makes a live writer start again.
#pragma once

#include <memory>
#include <string>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

// Hudi's own limit: two missed beats of 60 seconds.
inline constexpr std::int64_t kHeartbeatLimitMs = 120'000;
inline constexpr std::int64_t kHeartbeatPeriodMs = 20'000;

std::string heartbeat_path(const std::string& table_path, const std::string& instant);

bool is_alive(Env& env, const timeline::Snapshot& snapshot, const timeline::Instant& instant);

// Renews the file until the result is destroyed, and leaves it in place.
std::shared_ptr<void> keep_fresh(Env& env, std::string path, std::int64_t period_ms);

}  // namespace tarn::table
