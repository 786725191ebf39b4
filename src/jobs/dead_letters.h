// The table that takes the events which a job cannot read.
#pragma once

#include <vector>

#include "connectors/feed.h"
#include "jobs/context.h"

namespace tarn::jobs {

// Commits them. A letter's key is its place and its content, so one that is read again is stored once.
void write_dead_letters(Context& context, const connectors::Feed& feed, const connectors::EventBatch& batch,
                        const std::vector<BadEvent>& bad);

}  // namespace tarn::jobs
