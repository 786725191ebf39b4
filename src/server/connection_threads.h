// A thread for each connection, up to a limit. Thread safe.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

#include "server/hub.h"

namespace tarn::server {

class ConnectionThreads {
 public:
  ConnectionThreads(Hub& hub, const std::string& protocol);
  ~ConnectionThreads() { wait(); }
  ConnectionThreads(const ConnectionThreads&) = delete;
  ConnectionThreads& operator=(const ConnectionThreads&) = delete;

  // A few more than the limit are started, as `is_surplus`, to tell their clients so. Past those this returns false.
  bool start(std::function<void(bool is_surplus)> serve);
  void wait();

 private:
  Hub* hub_;
  std::string series_;
  std::mutex mutex_;
  std::condition_variable ended_;
  int admitted_ = 0;
  int surplus_ = 0;
};

}  // namespace tarn::server
