// Merges logs into base files. A plan stands once it is on the timeline, and anyone may carry it out.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"
#include "services/sizes.h"

namespace tarn::services {

// Those that gain most come first.
std::vector<timeline::FileSlice> slices_to_compact(const Job& job, const timeline::Snapshot& snapshot, Reach reach);

Outcome schedule_compaction(const Job& job, Reach reach, bool runs_next = false);
Outcome run_compaction(const Job& job, const std::string& instant);

// Finishes the pending plans, and then plans and runs its own. Unless it is to reach all, it leaves those plans that
// someone is at work on.
std::vector<ServiceResult> compact(const Job& job, Reach reach);

}  // namespace tarn::services
