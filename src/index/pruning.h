// Which partitions, row groups and keys a filter can match. A yes only ever means "maybe".
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/columnar_file.h"
#include "slice/key_columns.h"
#include "timeline/snapshot.h"

namespace tarn::index {

// The two tests below need this of their conditions.
void sort_values(Condition& condition);

bool may_match(const Condition& condition, const format::Bounds& bounds);

bool partition_may_match(const timeline::Snapshot& snapshot, const std::string& partition,
                         const std::vector<Condition>& filter);

// The sorted hashes of the only record keys that can match, if the filter names a modest number of whole keys.
std::optional<std::vector<slice::KeyHash>> wanted_keys(const timeline::Snapshot& snapshot,
                                                       const std::vector<Condition>& filter);

}  // namespace tarn::index
