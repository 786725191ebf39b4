// A query's filters in a source's SQL, where the source gives them the meaning that they have here.
#pragma once

#include <duckdb/planner/operator/logical_get.hpp>
#include <optional>
#include <string>

#include "connectors/database.h"

namespace tarn::sql {

struct RemoteFilter {
  std::string sql;
  bool is_exact = true;  // If not, it passes more rows, and the filter must be applied here too.
};

std::optional<RemoteFilter> to_remote_filter(const duckdb::Expression& filter, const duckdb::LogicalGet& scan,
                                             const connectors::Shape& shape, const connectors::Database& database);

}  // namespace tarn::sql
