#include "scheduler.h"

#include <algorithm>
#include <vector>

namespace tarn::sim {

void Scheduler::spawn(std::function<void()> body) {
  Task& task = tasks_.emplace_back();
  task.wakes_us = now_us_;
  task.thread = std::jthread([this, &task, body = std::move(body)] {
    {
      std::unique_lock lock(mutex_);
      task.turn.wait(lock, [&] { return running_ == &task; });
    }
    body();
    task.is_done = true;
    hand_over();
  });
}

void Scheduler::run() {
  Task* first = choose();
  std::unique_lock lock(mutex_);
  running_ = first;
  if (first != nullptr) first->turn.notify_one();
  ended_.wait(lock, [&] { return running_ == nullptr; });
  lock.unlock();
  tasks_.clear();
}

void Scheduler::advance_to(std::int64_t time_us) {
  while (!actions_.empty() && actions_.begin()->first <= time_us) {
    const auto due = actions_.extract(actions_.begin());
    now_us_ = std::max(now_us_, due.key());
    is_in_action_ = true;
    due.mapped()();
    is_in_action_ = false;
  }
  now_us_ = std::max(now_us_, time_us);
}

Scheduler::Task* Scheduler::choose() {
  Task* earliest = nullptr;
  for (Task& task : tasks_) {
    if (!task.is_done && (earliest == nullptr || task.wakes_us < earliest->wakes_us)) earliest = &task;
  }
  if (earliest == nullptr) return nullptr;
  advance_to(earliest->wakes_us);
  std::vector<Task*> awake;
  for (Task& task : tasks_) {
    if (!task.is_done && task.wakes_us <= now_us_) awake.push_back(&task);
  }
  return awake[dice_.below(std::ssize(awake))];
}

void Scheduler::hand_over() {
  Task* own = running_;
  Task* next = choose();
  if (next == own) return;
  const bool is_done = own->is_done;
  std::unique_lock lock(mutex_);
  running_ = next;
  (next != nullptr ? next->turn : ended_).notify_one();
  if (!is_done) own->turn.wait(lock, [&] { return running_ == own; });
}

void Scheduler::step() {
  constexpr int kLongestStepUs = 400;
  advance_to(now_us_ + dice_.below(kLongestStepUs));
  if (running_ != nullptr && dice_.one_in(switch_odds_)) hand_over();
}

void Scheduler::sleep_ms(std::int64_t duration_ms) {
  if (running_ == nullptr) return advance_to(now_us_ + (duration_ms * 1000));
  running_->wakes_us = now_us_ + (duration_ms * 1000);
  hand_over();
}

void Scheduler::after_ms(std::int64_t delay_ms, std::function<void()> action) {
  actions_.emplace(now_us_ + (delay_ms * 1000), std::move(action));
}

}  // namespace tarn::sim
