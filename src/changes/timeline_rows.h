// A table's timeline as rows, in the columns of Spark's hudi_query_timeline.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "timeline/snapshot.h"

namespace tarn::changes {

// Oldest first. Counts are -1 for anything but a completed write.
std::shared_ptr<arrow::RecordBatch> timeline_rows(const timeline::Snapshot& snapshot, bool with_archived);

}  // namespace tarn::changes
