// The rows that are live at the end of a range and were written within it, as Hudi's incremental query gives them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "changes/change_range.h"
#include "slice/slice_reader.h"
#include "tarn/options.h"

namespace tarn::changes {

// Immutable.
struct LatestState {
  // Which of a part's rows belong, for a slice of `snapshot`.
  std::vector<std::uint32_t> rows(const timeline::FileSlice& slice, const slice::SliceReader& reader, int part) const;

  std::shared_ptr<const timeline::Snapshot> snapshot;
  std::vector<Condition> filter;  // Of the commit time. Empty if every row belongs.
  std::map<std::pair<std::string, std::string>, std::vector<slice::KeyHash>> unchanged;  // Sorted, by file group.
};

LatestState latest_state(Env& env, const ChangeRange& range);

}  // namespace tarn::changes
