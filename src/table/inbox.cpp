#include "table/inbox.h"

#include "base/error.h"
#include "base/text.h"
#include "table/heartbeat.h"
#include "table/rollback.h"
#include "timeline/head.h"

namespace tarn::table {
namespace {

using storage::join_path;

// Losing an inbox fails its write, so this is more patient than a heartbeat's limit.
constexpr std::int64_t kLimitMs = 5 * kHeartbeatLimitMs;

}  // namespace

std::string inboxes_of(const std::string& table_path) {
  return fmt::format("{}/{}/inboxes", table_path, timeline::kOwnFolder);
}

Inbox::Inbox(std::shared_ptr<Env> env, const std::string& parent)
    : env_(std::move(env)), folder_(fmt::format("{}/{}-{}", parent, env_->clock->now_ms(), env_->random->nonce())) {
  remove_dead(*env_, parent);
  env_->storage->make_directories(folder_);
  env_->storage->touch(join_path(folder_, kOpenFile));
  renewal_ = keep_fresh(*env_, join_path(folder_, kOpenFile), kHeartbeatPeriodMs);
}

Inbox::~Inbox() {
  renewal_.reset();
  try {
    env_->storage->remove_file(join_path(folder_, kOpenFile));
    env_->storage->remove(folder_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires.
  }
}

bool Inbox::is_open(Env& env, const std::string& folder) { return env.storage->has_file(join_path(folder, kOpenFile)); }

void Inbox::remove_dead(Env& env, const std::string& parent) {
  for (const storage::Entry& entry : env.storage->list(parent)) {
    const std::string folder = join_path(parent, entry.name);
    const auto beat = env.storage->stat(join_path(folder, kOpenFile));
    const std::int64_t alive_ms = beat ? beat->modified_ms : parse_integer(split(entry.name, '-')[0]).value_or(0);
    if (env.clock->now_ms() - alive_ms > kLimitMs) env.storage->remove(folder);
  }
}

}  // namespace tarn::table
