// Keeps an aggregate's groups current, from the delta of the rows that it reads.
#pragma once

#include "sql/views/workspace.h"

namespace tarn::sql::views {

// The Group with the counts that tell when a group, or a sum, has no rows left. They come after its own outputs.
Rel with_counts(duckdb::ClientContext& context, const Rel& group);

struct GroupChanges {
  Rel delta;
  std::uint64_t recomputed = 0;  // Groups that had to be worked out from all their rows.
};

// `group` came from with_counts(), and `stored` has its rows as they were. `changed` is the delta of its body.
GroupChanges merge_groups(Workspace& workspace, const Rel& group, const Rel& stored, const Rel& changed);

}  // namespace tarn::sql::views
