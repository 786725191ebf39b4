// Threads that each do one thing again and again.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "server/hub.h"

namespace tarn::server {

class Workers {
 public:
  Workers(Hub& hub, std::string name) : hub_(&hub), name_(std::move(name)) {}
  ~Workers() { is_stopping_ = true; }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  // `step` returns how long to pause. What it throws is logged.
  void add(std::function<std::chrono::milliseconds()> step);
  bool is_stopping() const { return is_stopping_; }

 private:
  Hub* hub_;
  const std::string name_;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace tarn::server
