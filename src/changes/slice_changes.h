// What differs between two versions of one file group, at a cost that follows the difference.
#pragma once

#include <functional>
#include <string>

#include "table/row_diff.h"

namespace tarn::changes {

// A slice, and a snapshot that has it.
struct Version {
  const timeline::Snapshot& snapshot;
  const timeline::FileSlice& slice;
};

struct SliceChanges {
  table::KeyedRows before;
  table::KeyedRows after;
  table::RowDiff diff;
};

struct CompareOptions {
  std::function<bool(std::string_view instant)> is_new;  // Whether it wrote between the two versions.
  bool needs_positions = false;  // Without this, the rows' positions are not those in the slices.
};

SliceChanges compare_slices(Env& env, const Version& before, const Version& after, const CompareOptions& options);

}  // namespace tarn::changes
