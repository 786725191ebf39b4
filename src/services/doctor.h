// A table's health, and its repair.
#pragma once

#include <vector>

#include "services/job.h"

namespace tarn::services {

// Reads every live file, and changes nothing.
Diagnosis diagnose(Job job);

std::vector<ServiceResult> repair(const Job& job, bool accepts_loss);

}  // namespace tarn::services
