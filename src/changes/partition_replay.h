// Turns the difference between two snapshots of a partition into edits and puts.
#pragma once

#include <string>

#include "base/progress_meter.h"
#include "table/transaction.h"

namespace tarn::changes {

bool is_same_version(const timeline::FileSlice& a, const timeline::FileSlice& b);

// `before` is the transaction's snapshot, or null to put every row. `env` reads the files of both.
void replay_partition(Env& env, const timeline::Snapshot* before, const timeline::Snapshot& after,
                      const std::string& partition, table::Transaction& transaction, ProgressMeter& meter);

}  // namespace tarn::changes
