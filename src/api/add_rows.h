// Feeds a caller's Arrow rows to a transaction.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "table/transaction.h"

namespace tarn::api {

// Columns match by name. A bad row throws Invalid. `sequence` counts the transaction's batches.
void add_rows(table::Transaction& transaction, Operation operation, arrow::RecordBatchReader& reader,
              std::uint64_t& sequence);

}  // namespace tarn::api
