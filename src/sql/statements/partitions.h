// What a PARTITION (...) clause names.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <string>
#include <vector>

#include "sql/statements/parser.h"
#include "timeline/snapshot.h"

namespace tarn::sql {

// The values that it gives, each as an array of one, by the table's spelling of their column.
using PartitionValues = std::map<std::string, std::shared_ptr<arrow::Array>>;
PartitionValues partition_values(const timeline::Snapshot& snapshot, const PartitionSpec& spec, bool needs_values);

// The paths of the partitions that have files and these values.
std::vector<std::string> matching_partitions(const timeline::Snapshot& snapshot, const PartitionValues& values);

}  // namespace tarn::sql
