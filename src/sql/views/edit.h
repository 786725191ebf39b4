// Applies a delta to a table that has no key, by finding the stored rows that equal those that went.
#pragma once

#include <optional>
#include <vector>

#include "sql/views/workspace.h"
#include "table/transaction.h"

namespace tarn::sql::views {

// A row that went and one that came become one update if they agree in these columns.
using Identity = std::optional<std::vector<std::size_t>>;

// `table` is the snapshot that the transaction has read. Throws Recompute if it lacks a row that went.
void apply_delta(Workspace& workspace, const ScanBinding& table, const Rel& delta, const Identity& identity,
                 table::Transaction& transaction);

}  // namespace tarn::sql::views
