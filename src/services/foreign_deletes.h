// Another engine's deletes are in no ledger, and would be forgotten with the logs that a service retires.
#pragma once

#include <vector>

#include "table/pending_write.h"

namespace tarn::services {

void remember_foreign_deletes(Env& env, const timeline::Snapshot& snapshot,
                              const std::vector<timeline::FileSlice>& slices, table::PendingWrite& pending);

}  // namespace tarn::services
