// Fairness among writers that keep losing. One that has lost twice reserves a turn, and younger writers of the same
// partitions wait for it. A reservation is only a hint: without it work is wasted, but no row is wrong.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/env.h"
#include "tarn/progress.h"

namespace tarn::table {

// A reservation that has not been renewed for this long holds nobody up.
inline constexpr std::int64_t kTurnLimitMs = 10'000;

// Lasts through all the attempts of one write. For one thread at a time.
class Turn {
 public:
  // Some partitions, as one bit for the hash of each.
  using Scope = std::uint64_t;
  static constexpr Scope kWholeTable = ~Scope{0};
  static Scope scope_of(const std::string& partition);

  Turn(std::shared_ptr<Env> env, const std::string& table_path);
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  void widen(Scope scope) { scope_ |= scope; }
  // Returns once no older writer holds a reservation within the scope.
  void wait(const ProgressCallback& progress);
  void lose();
  void reserve();
  // To call at each try of a step: a slow writer could be overtaken there for ever, without ever losing a conflict.
  std::function<void()> round_counter();
  int losses() const { return losses_; }

 private:
  std::size_t count_ahead();
  bool has_expired(const std::string& path, std::int64_t renewed_ms);

  const std::shared_ptr<Env> env_;
  const std::string folder_;
  const std::string ticket_;  // Sorts by age.
  Scope scope_ = 0;
  int losses_ = 0;
  std::string reservation_;
  std::string watched_;  // The reservation in the way, and its last renewal.
  std::int64_t watched_since_ms_ = 0;
  std::shared_ptr<void> renewal_;
};

}  // namespace tarn::table
