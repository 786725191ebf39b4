// A transaction may give two rows one key for a while, where the source checks that key late or not at all.
// After `SET id = id + 1`, the delete of an old key would then remove the row that has just moved there.
#pragma once

#include <span>
#include <vector>

#include "jobs/event_rows.h"

namespace tarn::jobs {

// Appends what the rows come to: the deletes of rows from before the transaction, and then the rows that it leaves.
// They are of one transaction and shape.
void append_net_rows(const connectors::EventBatch& batch, std::span<const Row> rows, std::vector<Row>& out);

}  // namespace tarn::jobs
