// The system tables of materialized views, checks, pipelines and lineage.
#pragma once

#include <duckdb.hpp>
#include <memory>
#include <vector>

#include "sql/lake_context.h"

namespace tarn::sql {

std::vector<duckdb::TableFunction> derived_tables(const std::shared_ptr<LakeContext>& lake);

}  // namespace tarn::sql
