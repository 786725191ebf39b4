// Drops the partitions that nothing has been written to for some days.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

// By the table's `partition_days`, if it has that setting. `expired` gets the partitions.
Outcome expire_partitions(const Job& job, std::vector<std::string>* expired = nullptr);

}  // namespace tarn::services
