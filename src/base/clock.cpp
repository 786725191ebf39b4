#include "base/clock.h"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <thread>

namespace tarn {
namespace {

std::mt19937_64 seeded_by_system() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device(), device(), device()};
  return std::mt19937_64(seed);
}

}  // namespace

std::shared_ptr<void> Clock::repeat(std::int64_t period_ms, std::function<void()> tick) {
  return std::make_shared<std::jthread>([period_ms, tick = std::move(tick)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(period_ms), [&] { return stop.stop_requested(); }))
      tick();
  });
}

std::int64_t SystemClock::now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void SystemClock::sleep_ms(std::int64_t duration_ms) {
  std::this_thread::sleep_for(std::chrono::milliseconds(duration_ms));
}

Random::Random() : engine_(seeded_by_system()) {}

std::uint64_t Random::next() {
  const std::scoped_lock lock(mutex_);
  return engine_();
}

std::string Random::nonce() {
  const std::uint64_t high = next();
  return fmt::format("{:016x}{:016x}", high, next());
}

std::string Random::uuid() {
  const std::string hex = nonce();
  return fmt::format("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3), hex.substr(17, 3),
                     hex.substr(20));
}

}  // namespace tarn
