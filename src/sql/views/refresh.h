// Brings materialized views up to date.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "catalog/definitions.h"
#include "table/table.h"
#include "tarn/progress.h"

namespace tarn::sql {
struct LakeContext;
}

namespace tarn::sql::views {

struct RefreshOptions {
  bool is_full = false;
  ProgressCallback progress;
  std::string job;  // For its lineage, if it is a pipeline's step.
};

struct Refreshed {
  std::string text() const;

  catalog::Object view;
  std::string method;  // Empty if it was current.
  std::string reason;
  WriteResult write;
  std::vector<std::string> problems;  // With what followed the commit.
};

// One commit, with the rights of the view's author. `table` may still be waiting for its name.
Refreshed refresh(const LakeContext& lake, const catalog::MaterializedView& view,
                  const std::shared_ptr<table::Table>& table, const RefreshOptions& options);
// The same for a view that is there. Throws NotFound.
Refreshed refresh(const LakeContext& lake, const catalog::MaterializedView& view, const RefreshOptions& options);

// The columns for its table. It fills in the view's `outputs` and `sources`.
arrow::FieldVector describe_view(const LakeContext& lake, catalog::MaterializedView& view);

// Those that the chosen views read, and then the chosen, each after all that it reads. Throws Invalid for a cycle.
std::vector<catalog::MaterializedView> with_upstream(const std::vector<catalog::MaterializedView>& all,
                                                     const std::vector<catalog::Object>& chosen);

}  // namespace tarn::sql::views
