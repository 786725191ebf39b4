// One simulated process: its clock, and the gate at which each of its storage calls may go wrong.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "scheduler.h"

namespace tarn::sim {

enum class Fault : std::uint8_t {
  None,
  Refused,   // The call fails, and has no effect.
  Unheard,   // It has its effect, and then fails.
  Late,      // It fails, and on an object store has its effect a little later.
  Stall,     // The process stops for a moment.
  Pause,     // The process stops for longer than every time-out.
  Crash,     // It and all later calls have no effect.
  PowerCut,  // Every process crashes, and a disk loses some of what was not synced.
};

class Process : public Clock, public std::enable_shared_from_this<Process> {
 public:
  // Says what becomes of the next call. It carries out a power cut itself.
  using Fate = std::function<Fault()>;

  Process(Scheduler& scheduler, Dice& dice, Fate fate, std::int64_t skew_ms)
      : scheduler_(scheduler), dice_(dice), fate_(std::move(fate)), skew_ms_(skew_ms) {}

  std::int64_t now_ms() override { return scheduler_.now_ms() + skew_ms_; }
  void sleep_ms(std::int64_t duration_ms) override;
  std::shared_ptr<void> repeat(std::int64_t period_ms, std::function<void()> tick) override;

  // `effect` must own what it uses if it `can_be_late`.
  void call(std::string_view name, const std::function<void()>& effect, bool can_be_late = false);
  // Other processes may run in the middle of a call.
  void interleave();
  void kill() { is_dead_ = true; }
  bool is_dead() const { return is_dead_; }

 private:
  void tick_later(std::int64_t period_ms, const std::weak_ptr<std::function<void()>>& tick);

  Scheduler& scheduler_;
  Dice& dice_;
  const Fate fate_;
  const std::int64_t skew_ms_;
  bool is_dead_ = false;
  bool is_paused_ = false;
};

}  // namespace tarn::sim
