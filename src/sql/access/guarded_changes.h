// A change feed as it would be if the table held only what a user may see: a row that an update brings into view is
// inserted, and one that it takes out of view is deleted.
#pragma once

#include <duckdb.hpp>
#include <string>
#include <vector>

#include "sql/access/row_rules.h"

namespace tarn::sql {

// The feed's types, with the shown columns in `before` and `after`.
duckdb::vector<duckdb::LogicalType> shown_change_types(duckdb::vector<duckdb::LogicalType> types,
                                                       const RowRules& rules);

// For one thread at a time. The rules must outlive it.
class GuardedChanges {
 public:
  GuardedChanges(duckdb::ClientContext& context, const RowRules& rules, std::vector<std::string> names,
                 const duckdb::vector<duckdb::LogicalType>& types);

  // The result lasts until the next call, and may have no rows.
  duckdb::DataChunk& apply(duckdb::DataChunk& changes);

 private:
  std::vector<bool> show_side(duckdb::DataChunk& changes, const char* side);
  duckdb::idx_t place_of(const char* name) const;

  const RowRules* rules_;
  std::vector<std::string> names_;
  RuleExecutor executor_;
  duckdb::DataChunk shown_;
};

}  // namespace tarn::sql
