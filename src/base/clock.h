// Time and randomness, behind interfaces so that tests can replace them. Thread safe.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <string>

namespace tarn {

class Clock {
 public:
  virtual ~Clock() = default;
  virtual std::int64_t now_ms() = 0;  // Since 1970, in UTC.
  virtual void sleep_ms(std::int64_t duration_ms) = 0;
  // Calls `tick` from another thread, once a period, until the result is destroyed.
  virtual std::shared_ptr<void> repeat(std::int64_t period_ms, std::function<void()> tick);
};

class SystemClock : public Clock {
 public:
  std::int64_t now_ms() override;
  void sleep_ms(std::int64_t duration_ms) override;
};

class Random {
 public:
  Random();  // Seeded by the operating system.
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t next();
  std::string nonce();  // 32 hexadecimal digits.
  std::string uuid();

 private:
  std::mutex mutex_;
  std::mt19937_64 engine_;
};

}  // namespace tarn
