// Replaces file groups by new ones with the same rows: fewer and fuller, sorted, or in another number of buckets.
// It gives way to a writer that changes one of those groups, and starts again.
#pragma once

#include <vector>

#include "services/job.h"
#include "services/rewriter.h"
#include "services/sizes.h"

namespace tarn::services {

// The slices of one partition that are written out together.
using Batch = std::vector<timeline::FileSlice>;

// `resorts` takes every slice, whatever its size.
std::vector<Batch> batches_to_cluster(const Job& job, const timeline::Snapshot& snapshot, Reach reach,
                                      bool resorts = false);

Outcome cluster(const Job& job, Reach reach, bool resorts = false);
Outcome rescale_buckets(const Job& job, std::int64_t count);

// Starts another batch after each `max_bytes`.
void add_in_pieces(const Batch& slices, std::int64_t max_bytes, std::vector<Batch>& batches);
std::vector<timeline::WriteStat> merge_batch(const Job& job, Rewriter& rewriter, const timeline::Snapshot& snapshot,
                                             const Batch& batch);

}  // namespace tarn::services
