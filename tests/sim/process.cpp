#include "process.h"

#include "base/error.h"

namespace tarn::sim {

void Process::sleep_ms(std::int64_t duration_ms) {
  if (!is_dead_ && !scheduler_.is_in_action()) scheduler_.sleep_ms(duration_ms);
}

std::shared_ptr<void> Process::repeat(std::int64_t period_ms, std::function<void()> tick) {
  auto handle = std::make_shared<std::function<void()>>(std::move(tick));
  tick_later(period_ms, handle);
  return handle;
}

void Process::tick_later(std::int64_t period_ms, const std::weak_ptr<std::function<void()>>& tick) {
  scheduler_.after_ms(period_ms, [self = shared_from_this(), period_ms, tick] {
    const auto alive = tick.lock();
    if (!alive || self->is_dead_) return;
    if (!self->is_paused_) (*alive)();
    self->tick_later(period_ms, tick);
  });
}

void Process::interleave() {
  if (!is_dead_ && !scheduler_.is_in_action()) scheduler_.step();
}

void Process::call(std::string_view name, const std::function<void()>& effect, bool can_be_late) {
  constexpr int kStallMs = 300;
  constexpr int kPauseMs = 200'000;
  constexpr int kLatenessMs = 200;
  if (scheduler_.is_in_action()) return effect();
  interleave();
  const Fault fault = is_dead_ ? Fault::Crash : fate_();
  if (fault == Fault::Stall || fault == Fault::Pause) {
    is_paused_ = true;
    scheduler_.sleep_ms(fault == Fault::Pause ? kPauseMs : dice_.below(kStallMs));
    is_paused_ = false;
  }
  is_dead_ = is_dead_ || fault == Fault::Crash || fault == Fault::PowerCut;
  if (is_dead_) fail(ErrorKind::Denied, "dead at {}", name);
  if (fault == Fault::Late && can_be_late) {
    scheduler_.after_ms(dice_.below(kLatenessMs), [effect] {
      try {
        effect();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nobody waits for the answer.
      }
    });
  } else if (fault != Fault::Refused) {
    effect();
  }
  if (fault == Fault::Refused || fault == Fault::Unheard || fault == Fault::Late)
    fail(ErrorKind::Unavailable, "a fault in {}", name);
}

}  // namespace tarn::sim
