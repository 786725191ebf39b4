// How a relation's rows have changed, worked out from its tables' change feeds.
#pragma once

#include <map>
#include <string>

#include "changes/change_range.h"
#include "sql/views/workspace.h"

namespace tarn::sql::views {

// Empty if Deltas can follow it, or else what is in the way.
std::string obstacle_in(const Rel& relation);

// A delta has the relation's columns and then a weight: 1 for a row that came, and -1 for one that went. A row may
// be there with both.
class Deltas {
 public:
  // The ranges are by path, and only for the tables that have changed.
  Deltas(Workspace& workspace, std::map<std::string, changes::ChangeRange> ranges)
      : workspace_(&workspace), ranges_(std::move(ranges)) {}

  // Held rows, or null if there are none.
  Rel of(const Rel& relation);

 private:
  Rel before(const Rel& relation);
  Rel of_table(const Relation& table);
  Rel of_select(const Relation& relation);
  Rel of_join(const Relation& relation);
  Rel of_group(const Rel& relation);

  Workspace* workspace_;
  std::map<std::string, changes::ChangeRange> ranges_;
  std::map<std::string, std::shared_ptr<const timeline::Snapshot>> earlier_;
  std::map<Rel, Rel> known_;
};

Rel weighted(const Rel& rows, std::int64_t weight);
// A Select over one input, applied to that input's delta.
Rel select_changes(const Relation& relation, const Rel& delta);

}  // namespace tarn::sql::views
