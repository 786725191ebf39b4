// What differs between two versions of one file group, at a cost that follows the difference.
#pragma once

#include <functional>
#include <string>
#include <vector>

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
  std::vector<int> columns;      // What compare_slices() fetches after the record key. Empty: the table's own.
};

SliceChanges compare_slices(Env& env, const Version& before, const Version& after, const CompareOptions& options);

// Rows that stay as they were may be among both.
struct Replacement {
  std::vector<slice::KeyHash> removed;  // The key of each row that is gone.
  table::KeyedRows added;
};

// For a reader that already has the earlier rows, so that they are not read. Either slice may be empty.
Replacement find_replacement(Env& env, const Version& before, const Version& after, const CompareOptions& options,
                             const std::vector<int>& columns);

}  // namespace tarn::changes
