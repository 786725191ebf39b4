// Rewrites an UPDATE, DELETE or MERGE as one query that says what to do with each row.
#pragma once

#include <vector>

#include "sql/statements/change.h"

namespace tarn::sql {

struct Action {
  enum class Kind : std::uint8_t { Insert, Update, Delete };

  Kind kind = Kind::Update;
  std::vector<int> assigned;  // Positions among the table's own columns, ascending.
};

// The query's columns are the stored row's address and record key, a struct, and the stored row's column for each
// ordering field. The struct is null where nothing is to be done. It has the action's number and then the new
// values of `columns`.
struct ChangeQuery {
  // In place of an action's number.
  static constexpr int kNothing = -1;
  static constexpr int kOutdone = -2;  // By another source row.

  duckdb::unique_ptr<duckdb::SelectStatement> query;
  std::vector<Action> actions;
  std::vector<int> columns;
  bool refuses_repeats = false;
};

ChangeQuery plan_change_query(const Request& request, const Change& change, const timeline::Snapshot& snapshot);

}  // namespace tarn::sql
