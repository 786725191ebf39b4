// Source offsets in commits, by which a batch that is sent again is applied once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tarn/options.h"
#include "timeline/snapshot.h"

namespace tarn::table {

// Where the job's last commit ended, by source partition.
Offsets stored_offsets(const timeline::Snapshot& snapshot, const std::string& job);

// Whether the table has all of the batch. Throws Conflict unless it has either that, or exactly what comes before it.
bool has_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch);

// The entry for the commit's metadata.
std::vector<std::string> job_names(const timeline::Snapshot& snapshot);

Properties describe_batch(const timeline::Snapshot& snapshot, const SourceBatch& batch);

}  // namespace tarn::table
