// A stretch of a table's history: after one position, up to another.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/env.h"
#include "tarn/options.h"
#include "timeline/history.h"

namespace tarn::changes {

struct ChangeRange {
  // A bound is "earliest", "latest", an instant or a time. An empty end is the latest.
  ChangeRange(std::shared_ptr<const timeline::Snapshot> latest, const std::string& start, const std::string& end);

  std::shared_ptr<const timeline::History> history;
  std::string since;  // Empty for the earliest.
  std::string until;
};

// Throws NotFound, naming the earliest position that can be read from, unless every change in the range can be.
void require_history(Env& env, const ChangeRange& range);

// The rows that are live at the range's end and were written within it: those of `snapshot` that match `filter`.
struct LatestState {
  std::shared_ptr<const timeline::Snapshot> snapshot;
  std::vector<Condition> filter;
};

LatestState latest_state(Env& env, const ChangeRange& range);

}  // namespace tarn::changes
