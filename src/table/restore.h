// The second half of a restore. It has taken effect once its plan is on the timeline, and any writer can finish it.
#pragma once

#include <memory>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

// Null if there is none.
const timeline::Instant* pending_restore(const timeline::Timeline& timeline);

// Deletes the files and instants that a pending restore undoes, and completes it.
void finish_restore(const std::shared_ptr<Env>& env, const timeline::Snapshot& snapshot);

}  // namespace tarn::table
