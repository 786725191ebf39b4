// Feeds a caller's Arrow rows to a transaction.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "table/transaction.h"

namespace tarn::api {

using TakeRows = std::function<std::vector<table::BadRow>(const std::shared_ptr<arrow::RecordBatch>&)>;

// Gives `take` the rows in the table's columns, which match by name. A bad row throws Invalid.
void conform_rows(arrow::RecordBatchReader& reader, const arrow::Schema& columns, const timeline::TableConfig& config,
                  Operation operation, const TakeRows& take);
// `sequence` counts the transaction's batches.
void add_rows(table::Transaction& transaction, Operation operation, arrow::RecordBatchReader& reader,
              std::uint64_t& sequence);

}  // namespace tarn::api
