// The inputs of a write.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "table/address.h"
#include "tarn/options.h"

namespace tarn::table {

struct ChangeBatch {
  Operation operation = Operation::Upsert;

  // Columns have the table's names and exactly its types, in any order; those left out are null. A boolean
  // `_hoodie_is_deleted` marks deletes, whether or not the table has that column. A Delete needs only the key: without
  // the partition columns it applies to every partition, and without an ordering value it is unconditional.
  std::shared_ptr<arrow::RecordBatch> rows;

  // Batches apply in this order, whichever thread adds them first.
  std::uint64_t sequence = 0;
};

// Changes to stored rows. They apply whatever their ordering values.
struct Edits {
  std::vector<Address> addresses;  // In the transaction's snapshot.
  std::shared_ptr<arrow::StringArray> keys;
  std::shared_ptr<arrow::RecordBatch> rows;  // The whole new rows, as in a ChangeBatch. Null to delete.
  std::vector<int> assigned;   // The only columns that may differ, as positions in the full schema. Empty: any.
  bool clears_values = false;  // A null may replace a value, which no log of a partial-update table can say.
};

// A row that the table cannot take, such as one with a null key.
struct BadRow {
  std::int64_t row = 0;  // Within its batch.
  std::string column;
  std::string key;  // Empty if it has none.
  std::string reason;
};

}  // namespace tarn::table
