// Answers queries, and parts of them, from materialized views.
#pragma once

#include <duckdb/optimizer/optimizer_extension.hpp>
#include <memory>
#include <string>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql::views {

// Session settings. The second is how far behind its sources a view may be, and still be used.
inline constexpr const char* kRewriteSetting = "tarn_view_rewrite";
inline constexpr const char* kStalenessSetting = "tarn_view_staleness";

duckdb::OptimizerExtension rewriter(std::shared_ptr<LakeContext> lake);

// For the last EXPLAIN, a line for each view on its tables: that it was used, or why not.
std::vector<std::string> take_explanations(duckdb::ClientContext& context);

}  // namespace tarn::sql::views
