#include "server/connection_threads.h"

#include <fmt/format.h>

#include <thread>

namespace tarn::server {
namespace {

constexpr int kMaxSurplus = 64;

}  // namespace

ConnectionThreads::ConnectionThreads(Hub& hub, const std::string& protocol)
    : hub_(&hub), series_(fmt::format(R"(tarn_connections{{protocol="{}"}})", protocol)) {}

bool ConnectionThreads::start(std::function<void(bool)> serve) {
  const std::scoped_lock lock(mutex_);
  const bool is_surplus = admitted_ >= hub_->options.max_connections;
  if (is_surplus && surplus_ >= kMaxSurplus) return false;
  try {
    std::thread([this, is_surplus, serve = std::move(serve)]() mutable {
      try {
        std::exchange(serve, nullptr)(is_surplus);
      } catch (const std::exception& error) {
        hub_->log(fmt::format("a connection has failed: {}", error.what()));
      }
      const std::scoped_lock last(mutex_);
      --(is_surplus ? surplus_ : admitted_);
      hub_->metrics.set(series_, admitted_);
      ended_.notify_all();
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++(is_surplus ? surplus_ : admitted_);
  hub_->metrics.set(series_, admitted_);
  return true;
}

void ConnectionThreads::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return admitted_ + surplus_ == 0; });
}

}  // namespace tarn::server
