// Pending instants that nobody is at work on, whichever engine left them.
#pragma once

#include <vector>

#include "services/job.h"

namespace tarn::services {

std::vector<timeline::Instant> stuck_instants(Env& env, const timeline::Snapshot& snapshot);

// Rolls back the writes among them, and finishes the rest. Another engine's are touched only on the owner's word,
// since Flink may yet commit them.
std::vector<ServiceResult> settle_stuck(const Job& job);

// In a shared table Hudi's writers roll nothing back, so this does, for writes that have been dead for an hour.
std::vector<ServiceResult> roll_back_abandoned(const Job& job, const timeline::Snapshot& snapshot);

}  // namespace tarn::services
