// Joins one input's delta to the other inputs, one at a time, so that each scan knows which keys it is after.
#pragma once

#include "sql/views/workspace.h"

namespace tarn::sql::views {

// The Select's outputs over these inputs, and then the weight from the one at `first`, which is held. May be null if
// there are no rows.
Rel join_outwards(Workspace& workspace, const Relation& select, const std::vector<Rel>& inputs, std::size_t first);

}  // namespace tarn::sql::views
