#include "server/workers.h"

#include <fmt/format.h>

namespace tarn::server {

void Workers::add(std::function<std::chrono::milliseconds()> step) {
  using namespace std::chrono_literals;
  threads_.emplace_back([this, step = std::move(step)] {
    while (!is_stopping_) {
      std::chrono::milliseconds pause = 5s;
      try {
        pause = step();
      } catch (const std::exception& error) {
        if (!is_stopping_) hub_->log(fmt::format("{} has failed, and will try again: {}", name_, error.what()));
      }
      for (const SteadyTime end = steady_now() + pause; !is_stopping_ && steady_now() < end;)
        std::this_thread::sleep_for(10ms);
    }
  });
}

}  // namespace tarn::server
