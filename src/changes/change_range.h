// A stretch of a table's history: after one position, up to another.
#pragma once

#include <memory>
#include <string>

#include "base/env.h"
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

// The part of that check which needs no data file.
void refuse_restored(const ChangeRange& range);

// For a reader that keeps a position. It starts from a commit's own, so that it can tell whether the table is still
// the one that had that commit.
std::string start_position(const ChangeRange& range);
void refuse_other_table(const ChangeRange& range);

}  // namespace tarn::changes
