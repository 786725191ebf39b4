// The services of Hudi's metadata table itself.
#pragma once

#include <cstdint>

#include "services/job.h"

namespace tarn::services {

// Compacts it if that is due, or if `is_full` and it has any log; then deletes and archives what is old.
Outcome keep_up_metadata_table(const Job& job, const timeline::Snapshot& snapshot, bool is_full = false);

// How many live files it lacks, or listed files storage does.
std::int64_t count_metadata_faults(const Job& job);
Outcome mend_metadata_table(const Job& job);

}  // namespace tarn::services
