#include "connectors/outlet.h"

#include <utility>

#include "connectors/database.h"

namespace tarn::connectors {

Outlet::Watch::Watch(Outlet& outlet, Database& database) : outlet_(outlet), database_(database) {
  const std::scoped_lock lock(outlet_.mutex_);
  outlet_.throw_if_closed();
  outlet_.watched_.insert(&database_);
}

Outlet::Watch::~Watch() {
  const std::scoped_lock lock(outlet_.mutex_);
  outlet_.watched_.erase(&database_);
}

void Outlet::throw_if_closed() const {
  if (is_closed_) throw Closed();
}

void Outlet::note_time(std::int64_t committed_ms) {
  filling_->oldest_ms = std::min(filling_->oldest_ms.value_or(committed_ms), committed_ms);
}

void Outlet::between_transactions() {
  throw_if_closed();
  const bool has_news = !filling_->events.empty() || !filling_->ends.empty();
  if (filling_->size_bytes() >= options_.batch_bytes ||
      (has_news && is_wanted_ && std::chrono::steady_clock::now() >= due_))
    hand_over();
}

void Outlet::within_transaction(bool is_copy) {
  if (!is_copy && options_.keeps_transactions_whole) return;
  if (filling_->size_bytes() < options_.batch_bytes * (is_copy ? 1 : 2)) return;
  filling_->is_whole = false;
  hand_over();
}

void Outlet::flush() { hand_over(); }

void Outlet::hand_over() {
  // A position alone costs the job nothing, so the events after it need not wait.
  if (!filling_->events.empty()) due_ = std::chrono::steady_clock::now() + options_.interval;
  auto next = std::make_unique<EventBatch>();
  next->events.reserve(filling_->events.size());
  next->cells.reserve(filling_->cells.size());
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_wanted_ || is_closed_; });
  throw_if_closed();
  ready_ = std::exchange(filling_, std::move(next));
  is_wanted_ = false;
  changed_.notify_all();
}

void Outlet::drain() {
  filling_->is_last = true;
  hand_over();
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_wanted_ || is_closed_; });
  throw_if_closed();
}

Offsets Outlet::stored() const {
  const std::scoped_lock lock(mutex_);
  return stored_;
}

void Outlet::end(std::exception_ptr failure) {
  const std::scoped_lock lock(mutex_);
  is_ended_ = true;
  failure_ = std::move(failure);
  changed_.notify_all();
}

std::unique_ptr<EventBatch> Outlet::take(std::chrono::milliseconds wait) {
  std::unique_lock lock(mutex_);
  is_wanted_ = !ready_;
  changed_.notify_all();
  changed_.wait_for(lock, wait, [&] { return ready_ || is_ended_; });
  if (!ready_ && failure_) std::rethrow_exception(failure_);
  return std::move(ready_);
}

bool Outlet::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return is_ended_ && !ready_ && !failure_;
}

void Outlet::set_stored(Offsets stored) {
  const std::scoped_lock lock(mutex_);
  stored_ = std::move(stored);
}

void Outlet::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  for (Database* database : watched_) database->interrupt();
  changed_.notify_all();
}

}  // namespace tarn::connectors
