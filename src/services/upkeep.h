// Runs the services that are due: after a write, or on request.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

// What a writer does once its commit stands, in the partitions that it wrote. So it never throws: it returns what went
// wrong, if anything did, and the next write tries again.
std::string keep_up_after(const std::shared_ptr<table::Table>& table, const std::string& instant,
                          const ProgressCallback& progress);

// The same, in the job's partitions, to which it adds those of `instant`.
std::string keep_up(Job& job, const std::string& instant);

std::vector<ServiceResult> maintain(const Job& job, bool is_full);

// Leaves no deleted or superseded row in any file, and so no earlier snapshot.
std::vector<ServiceResult> purge_deleted(const Job& job);

}  // namespace tarn::services
