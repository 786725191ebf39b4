// How much of a table's past must stay readable, and for whom.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

// Later than every position.
inline constexpr const char* kEndOfTime = "99999999999999999";

struct Hold {
  enum class Kind : std::uint8_t { PendingWrite, Reader, Consumer, Savepoint };

  std::string text() const;

  Kind kind = Kind::Reader;
  std::string position;  // A savepoint holds that snapshot alone; the others hold all from there on.
  std::string name;
};

// Load the snapshot first: a reader that comes later than this call then needs nothing older.
std::vector<Hold> find_holds(Env& env, const timeline::Snapshot& snapshot);

// The position from which on the settings keep every snapshot. It is empty if they keep all.
std::string retention_floor(Env& env, const timeline::Snapshot& snapshot, const table::UpkeepSettings& settings);

// That, or less, for the sake of whoever holds it back.
std::string held_floor(std::string floor, const std::vector<Hold>& holds);

}  // namespace tarn::services
