// Gives rows the values that their events left out.
#pragma once

#include <memory>

#include "jobs/event_rows.h"
#include "timeline/snapshot.h"

namespace tarn::jobs {

// Each comes from the key's previous row, in the batch or else in `stored`, which is null if no stored row counts.
// Returns the rows that have no previous one.
std::vector<std::uint32_t> fill_gaps(EventRows& all, const Names& key, const std::shared_ptr<Env>& env,
                                     const std::shared_ptr<const timeline::Snapshot>& stored);

}  // namespace tarn::jobs
