// hudi_table_changes, tarn_changes and hudi_query_timeline.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql {

std::vector<duckdb::TableFunction> history_functions(const std::shared_ptr<LakeContext>& lake);

}  // namespace tarn::sql
