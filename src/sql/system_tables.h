// The table functions that show the catalog: objects, users, grants, rules, the audit log and jobs. Each shows a user
// only what they may see.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql {

std::vector<duckdb::TableFunction> system_tables(const std::shared_ptr<LakeContext>& lake);

}  // namespace tarn::sql
