// Deletes the files that no retained snapshot needs, and those that belong to no commit.
#pragma once

#include "services/job.h"

namespace tarn::services {

enum class Depth : std::uint8_t {
  Retention,
  Latest,      // Keeps only the latest snapshot and what is held, and no CDC log.
  Regardless,  // The same, whoever holds anything.
};

// The files that a clean would delete now.
timeline::Listing obsolete_files(const Job& job, const timeline::Snapshot& snapshot, Depth depth);

Outcome clean(const Job& job, Depth depth = Depth::Retention);
// Finishes those that were begun, by any engine.
void finish_cleans(const Job& job);

timeline::Listing orphan_files(const Job& job, const timeline::Snapshot& snapshot);
Outcome remove_orphans(const Job& job);

std::int64_t count_files(const timeline::Listing& files);

}  // namespace tarn::services
