// Runs many simulated processes one at a time, on a clock of its own, so that a seed decides every interleaving.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <thread>

#include "base/clock.h"

namespace tarn::sim {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t next() { return engine_(); }
  int below(std::int64_t limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int odds) { return odds > 0 && below(odds) == 0; }

 private:
  std::mt19937_64 engine_;
};

// Only the running task may call these, and run() from outside.
class Scheduler {
 public:
  Scheduler(Dice& dice, int switch_odds) : dice_(dice), switch_odds_(switch_odds) {}

  void spawn(std::function<void()> body);
  // Until every task has ended.
  void run();

  std::int64_t now_ms() const { return now_us_ / 1000; }
  // A moment passes, in which another task may run.
  void step();
  void sleep_ms(std::int64_t duration_ms);
  // `action` runs between steps, and must not wait.
  void after_ms(std::int64_t delay_ms, std::function<void()> action);
  bool is_in_action() const { return is_in_action_; }

 private:
  struct Task {
    std::condition_variable turn;
    std::int64_t wakes_us = 0;
    bool is_done = false;
    std::jthread thread;
  };

  void advance_to(std::int64_t time_us);
  Task* choose();
  void hand_over();

  Dice& dice_;
  const int switch_odds_;
  std::int64_t now_us_ = 1'772'330'400'000'000;
  std::multimap<std::int64_t, std::function<void()>> actions_;
  bool is_in_action_ = false;

  std::mutex mutex_;
  std::condition_variable ended_;
  Task* running_ = nullptr;
  std::list<Task> tasks_;
};

}  // namespace tarn::sim
