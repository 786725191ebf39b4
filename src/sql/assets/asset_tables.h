// The catalog of assets as table functions, each limited to what its caller may see.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql::assets {

std::vector<duckdb::TableFunction> asset_tables(const std::shared_ptr<LakeContext>& lake);

}  // namespace tarn::sql::assets
