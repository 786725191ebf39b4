// Decides the events that one partition's key index cannot decide alone: where keys are unique across partitions, and
// where a row takes its null columns from others. What wins goes to an editor, as whole rows.
#pragma once

#include <map>
#include <string>

#include "table/editor.h"
#include "table/footprint.h"
#include "table/partition_changes.h"

namespace tarn::table {

bool needs_settling(const timeline::TableConfig& config);

struct Settlement {
  WriteResult counts;
  slice::KeyColumns remembered;  // For the delete ledger.
  // In an overwrite, stored rows are no rivals. This has a key of each partition that holds any of them.
  std::map<std::string, std::string> held;
  Footprint footprint;
};

// With keys that are unique across partitions, the events of all come together, and `partition` is "".
Settlement settle(Env& env, const timeline::Snapshot& snapshot, const std::string& partition,
                  const PartitionChanges& changes, bool overwrites, Editor& editor);

}  // namespace tarn::table
