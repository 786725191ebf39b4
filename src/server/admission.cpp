#include "server/admission.h"

#include <algorithm>
#include <thread>

#include "base/error.h"

namespace tarn::server {
namespace {

using Cause = Refusal::Cause;
using std::make_exception_ptr;

constexpr std::int64_t kTickMs = 50;

Refusal stopping() { return {Cause::Stopping, "the server is shutting down"}; }

}  // namespace

Admission::Ticket::Ticket(Admission& owner, std::shared_ptr<sql::Session> session, const sql::Visitor& visitor,
                          IsGone is_gone, std::optional<std::chrono::milliseconds> timeout)
    : owner_(&owner),
      session_(std::move(session)),
      tenant_id_(visitor.account.realm.tenant.id),
      protocol_(visitor.protocol),
      is_gone_(std::move(is_gone)),
      timeout_(std::chrono::seconds(owner.options_->query_timeout_seconds)) {
  timeout_ = std::min(timeout_, timeout.value_or(timeout_));
  std::int64_t quota = 0;
  if (const catalog::Realm& realm = visitor.account.realm; !realm.is_root()) {
    const auto rules = owner.estate_->root().access().rules();
    if (rules->tenants.contains(realm.tenant.name)) quota = rules->tenants.at(realm.tenant.name).queries;
  }
  const std::scoped_lock lock(owner.mutex_);
  if (owner.deadline_) throw stopping();
  if (quota > 0 && std::ranges::count(owner.running_, tenant_id_, &Ticket::tenant_id_) >= quota) {
    owner.metrics_->observe_statement(protocol_, "busy", 0);
    throw Refusal(Cause::Busy, fmt::format("the tenant's quota of {} concurrent queries is in use; try again", quota));
  }
  memory_at_start_bytes_ = owner.memory_bytes_;
  owner.running_.insert(this);
  owner.metrics_->add("tarn_statements_running");
}

Admission::Ticket::~Ticket() {
  owner_->metrics_->add("tarn_statements_running", -1);
  owner_->metrics_->observe_statement(protocol_, outcome_,
                                      std::chrono::duration<double>(steady_now() - start_).count());
  const std::scoped_lock lock(owner_->mutex_);
  owner_->running_.erase(this);
  owner_->last_end_ = steady_now();
}

void Admission::Ticket::watch(IsGone is_gone) {
  const std::scoped_lock lock(owner_->mutex_);
  is_gone_ = std::move(is_gone);
}

bool Admission::Ticket::is_stopped() const {
  const std::scoped_lock lock(owner_->mutex_);
  return reason_ != nullptr;
}

void Admission::Ticket::run(const std::function<void()>& step) {
  const auto throw_reason = [&] {
    const std::scoped_lock lock(owner_->mutex_);
    if (reason_) std::rethrow_exception(reason_);
  };
  try {
    throw_reason();
    try {
      step();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw_reason();
      throw;
    }
  } catch (const std::exception& error) {
    outcome_ = codes_of(error).name;
    throw;
  }
}

Admission::Admission(catalog::Estate& estate, const Options& options, Metrics& metrics)
    : estate_(&estate), options_(&options), metrics_(&metrics) {
  metrics.set("tarn_statements_running", 0);
  watchdog_ = SystemClock().repeat(kTickMs, [this] { check_all(); });
}

// DuckDB refuses what passes its share, but does not count every string and list. What a statement holds of those is
// not known, so this takes the newest of the ones that have seen nearly all of the growth.
void Admission::stop_memory_hog() {
  const std::size_t budget = estate_->env().memory_bytes;
  if (memory_bytes_ < budget + (budget / 4) + (std::size_t{256} << 20) || running_.empty()) return;
  if (std::ranges::any_of(running_, [](const Ticket* ticket) { return ticket->reason_ != nullptr; })) return;
  const auto growth = [&](const Ticket* ticket) {
    return memory_bytes_ - std::min(memory_bytes_, ticket->memory_at_start_bytes_);
  };
  const std::size_t most = growth(*std::ranges::max_element(running_, {}, growth));
  Ticket* hog = nullptr;
  for (Ticket* ticket : running_) {
    if (growth(ticket) >= most / 10 * 9 && (hog == nullptr || ticket->start_ > hog->start_)) hog = ticket;
  }
  if (most > budget / 8)
    hog->reason_ =
        make_exception_ptr(Error(ErrorKind::Unavailable, "the statement needs more memory than the server's limit"));
}

void Admission::check_all() {
  const std::size_t memory_bytes = anonymous_memory_bytes();
  const SteadyTime now = steady_now();
  const std::scoped_lock lock(mutex_);
  memory_bytes_ = memory_bytes;
  stop_memory_hog();
  for (Ticket* ticket : running_) {
    if (ticket->reason_) {
      // Again and again, as a cancel between two of its queries would be lost.
      ticket->session_->cancel();
    } else if (now - ticket->start_ > ticket->timeout_) {
      ticket->reason_ = make_exception_ptr(
          Refusal(Cause::TimedOut, fmt::format("the statement passed its time limit of {} s",
                                               std::chrono::duration<double>(ticket->timeout_).count())));
    } else if (deadline_ && now > *deadline_) {
      ticket->reason_ = make_exception_ptr(stopping());
    } else if (ticket->is_gone_ && ticket->is_gone_()) {
      ticket->reason_ = make_exception_ptr(Error(ErrorKind::Cancelled, "the client has gone"));
    }
  }
}

void Admission::cancel(const sql::Session& session) {
  const std::scoped_lock lock(mutex_);
  for (Ticket* ticket : running_) {
    if (ticket->session_.get() != &session) continue;
    ticket->reason_ = make_exception_ptr(Error(ErrorKind::Cancelled, "canceling statement due to user request"));
    ticket->session_->cancel();
  }
}

bool Admission::is_busy() const {
  const std::scoped_lock lock(mutex_);
  return !running_.empty() || steady_now() - last_end_ < std::chrono::seconds(1);
}

void Admission::close(SteadyTime deadline) {
  const std::scoped_lock lock(mutex_);
  deadline_ = deadline;
}

void Admission::wait_until_idle() const {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(kTickMs))) {
    const std::scoped_lock lock(mutex_);
    if (running_.empty() || !deadline_ || steady_now() > *deadline_ + std::chrono::seconds(1)) return;
  }
}

bool Admission::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return deadline_.has_value();
}

}  // namespace tarn::server
