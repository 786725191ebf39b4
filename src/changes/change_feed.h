// Every change in a range, worked out from the data files: the difference between each snapshot and the next.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <vector>

#include "changes/change_range.h"

namespace tarn::changes {

// `op`, `ts_ms` and `position` as text, and `before` and `after` as structs of the table's columns.
std::shared_ptr<arrow::Schema> change_schema(const timeline::TableSchema& table);

// Commits come in order of position, and within each its deletes come first. Throws at once if history is lost.
// The file groups are dealt out to `shares`, and it reads one share.
std::shared_ptr<arrow::RecordBatchReader> read_changes(std::shared_ptr<Env> env, ChangeRange range, int share = 0,
                                                       int shares = 1);

// The same with only these columns, which are positions in the full schema. An update of none of them may be left out.
std::shared_ptr<arrow::RecordBatchReader> read_changes_of(std::shared_ptr<Env> env, ChangeRange range,
                                                          std::vector<int> columns);

}  // namespace tarn::changes
