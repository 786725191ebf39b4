// One number for all of a snapshot's rows, whatever their order and files.
#pragma once

#include <string>

#include "services/job.h"

namespace tarn::services {

// The count of rows, a slash, and the sum of their hashes. Commit times and record keys count too.
std::string row_checksum(const Job& job, const timeline::Snapshot& snapshot);

}  // namespace tarn::services
