// Snapshots that are kept whatever their age, and the way back to one.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

// Oldest first.
std::vector<std::string> list_savepoints(const timeline::Snapshot& snapshot);

// An empty `instant` means the last commit, or in the other two the last savepoint.
ServiceResult create_savepoint(const Job& job, const std::string& instant, const std::string& user,
                               const std::string& comment);
ServiceResult delete_savepoint(const Job& job, const std::string& instant);

// Undoes every commit that completed after the savepoint's. tarn's writes that are under way start again.
ServiceResult restore(const Job& job, const std::string& instant);

}  // namespace tarn::services
