// Follows a table's changes. docs/changes.md describes them. For one thread at a time, apart from cancel().
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tarn/connection.h"

namespace tarn {

struct ChangeOptions {
  // "earliest", "latest", an instant or a time. Empty: where the consumer stopped, or else the earliest.
  std::string since;
  std::string consumer;  // The name under which acknowledge() keeps a position.
};

class ChangeReader {
 public:
  ChangeReader(ChangeReader&&) noexcept;
  ChangeReader& operator=(ChangeReader&&) noexcept;
  ~ChangeReader();

  // The changes of the commits since the last call, as `op`, `ts_ms`, `position`, `before` and `after`; nothing if
  // there is no new commit. Read them to their end before the next call.
  std::optional<Result> poll();
  // Up to which poll() has read. Empty before the table's first commit.
  const std::string& position() const;
  // Saves the consumer's position, if there is a consumer. Throws Conflict if another reader has moved it.
  void acknowledge(const std::string& position);
  void cancel();

 private:
  friend class Lake;
  struct State;
  explicit ChangeReader(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tarn
