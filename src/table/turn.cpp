#include "table/turn.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/progress_meter.h"
#include "slice/key_columns.h"
#include "storage/storage.h"
#include "table/heartbeat.h"
#include "timeline/head.h"

namespace tarn::table {

Turn::Scope Turn::scope_of(const std::string& partition) { return Scope{1} << (slice::hash_key(partition).low % 64); }

Turn::Turn(std::shared_ptr<Env> env, const std::string& table_path)
    : env_(std::move(env)),
      folder_(fmt::format("{}/{}/turns", table_path, timeline::kOwnFolder)),
      ticket_(fmt::format("{:015}-{}", env_->clock->now_ms(), env_->random->nonce())) {}

Turn::~Turn() {
  renewal_.reset();
  try {
    if (!reservation_.empty()) env_->storage->remove_file(reservation_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it expires.
  }
}

void Turn::reserve() {
  if (!reservation_.empty() || env_->rules_off.contains("turn")) return;
  reservation_ = fmt::format("{}/{}.{:x}", folder_, ticket_, scope_);
  env_->storage->make_directories(folder_);
  env_->storage->touch(reservation_);
  renewal_ = keep_fresh(*env_, reservation_, kTurnLimitMs / 5);
}

std::function<void()> Turn::round_counter() {
  constexpr int kPatientRounds = 8;
  return [this, rounds = 0]() mutable {
    if (++rounds == kPatientRounds) reserve();
  };
}

void Turn::lose() {
  constexpr std::uint64_t kJitterMs = 10;
  if (++losses_ >= 2) reserve();
  env_->clock->sleep_ms(static_cast<std::int64_t>(env_->random->next() % kJitterMs));
}

// An object store's clock may differ from this one, so there a reservation must be seen to stand still.
bool Turn::has_expired(const std::string& path, std::int64_t renewed_ms) {
  constexpr std::int64_t kMaxSkewMs = 60'000;
  const std::int64_t now_ms = env_->clock->now_ms();
  const std::string state = fmt::format("{} {}", path, renewed_ms);
  if (std::exchange(watched_, state) != state) watched_since_ms_ = now_ms;
  const std::int64_t skew_ms = env_->storage->is_object_store(path) ? kMaxSkewMs : 0;
  return now_ms - renewed_ms > kTurnLimitMs + skew_ms || now_ms - watched_since_ms_ > kTurnLimitMs;
}

// Only the first that is in the way is tested for life, as every waiter looks again and again.
std::size_t Turn::count_ahead() {
  std::size_t ahead = 0;
  for (const storage::Entry& entry : env_->storage->list(folder_)) {
    const std::size_t dot = entry.name.find('.');
    Scope scope = kWholeTable;
    if (dot != std::string::npos)
      std::from_chars(&entry.name[dot + 1], entry.name.data() + entry.name.size(), scope, 16);
    if (entry.name >= ticket_ || (scope & scope_) == 0) continue;
    if (ahead == 0) {
      const std::string path = storage::join_path(folder_, entry.name);
      const auto renewed = env_->storage->stat(path);
      if (!renewed) continue;
      if (has_expired(path, renewed->modified_ms)) {
        env_->storage->remove_file(path);
        continue;
      }
    }
    ++ahead;
  }
  return ahead;
}

void Turn::wait(const ProgressCallback& progress) {
  constexpr std::int64_t kPausePerWriterMs = 4;
  constexpr std::int64_t kMaxPauseMs = 100;
  ProgressMeter meter(progress, "waiting", 0);
  while (const std::size_t ahead = scope_ == 0 ? 0 : count_ahead()) {
    meter.advance(0, 0);
    env_->clock->sleep_ms(std::min(kMaxPauseMs, kPausePerWriterMs * static_cast<std::int64_t>(ahead)));
  }
}

}  // namespace tarn::table
