// Lets the scans beneath a relation skip what cannot match a few held rows.
#pragma once

#include "sql/views/workspace.h"

namespace tarn::sql::views {

// The result is right for the rows whose `subject` is among the `values` of the held rows, and may lack or misstate
// the others. Both expressions are over input 0.
Rel narrow(Workspace& workspace, const Rel& relation, const Expr& subject, const Rel& held, const Expr& values,
           bool nulls_match);

// The rows of `relation` whose first `keys` columns are those of some held row.
Rel rows_with_keys(Workspace& workspace, Rel relation, const Rel& held, std::size_t keys);

// Of its tables, by their files' counts.
std::int64_t estimate_rows(const Rel& relation);

}  // namespace tarn::sql::views
