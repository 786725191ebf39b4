// Moves old instants from the active timeline to Hudi's archive, and writes the checkpoint that stands for them.
#pragma once

#include "services/job.h"

namespace tarn::services {

bool is_archival_due(const Job& job, const timeline::Snapshot& snapshot);
Outcome archive(const Job& job);

// Takes off the timeline what an archival that was cut short has left there.
void finish_archival(const Job& job);

// Deletes a timeline's files, up to those of the instant `until`.
void remove_instants(storage::Storage& storage, const std::string& folder, const std::string& until);

}  // namespace tarn::services
