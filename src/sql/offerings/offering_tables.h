// Endpoints and shares as table functions.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql {

std::vector<duckdb::TableFunction> offering_tables(const std::shared_ptr<LakeContext>& lake);

}  // namespace tarn::sql
