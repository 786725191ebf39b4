// Applies a user's policies and masks to rows that did not come through SQL.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "sql/session.h"

namespace tarn::sql {

// `rows` has all of the table's columns, and then one more, which is passed through.
std::shared_ptr<arrow::RecordBatch> guard_rows(Session& session, const catalog::Object& table,
                                               const arrow::RecordBatch& rows);

}  // namespace tarn::sql
