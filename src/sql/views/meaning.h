// A view's query, bound to the tables as they are now.
#pragma once

#include <duckdb/parser/statement/select_statement.hpp>
#include <map>

#include "sql/side_session.h"
#include "sql/trace.h"
#include "sql/views/relation.h"

namespace tarn::sql::views {

struct Meaning {
  // Throws unless the query can be read by its author.
  Meaning(const SideSession& session, const catalog::MaterializedView& view);

  duckdb::unique_ptr<duckdb::SelectStatement> query;
  std::vector<std::string> names;
  Trace trace;
  Rel whole;   // A Select. If there are `groups`, they are its one input.
  Rel groups;  // Null unless they are kept in a table of their own.
  std::map<std::string, std::shared_ptr<const ScanBinding>> sources;  // By name.
  std::string digest;
  std::string doubt;     // Why its rows can change while its sources do not.
  std::string obstacle;  // Why it can only be recomputed.
  bool needs_zone = false;
  bool needs_session = false;  // Its relations cannot be used once the session has ended.
};

// The same relation over a table that holds its rows. An output is null where storing has changed the values.
Exprs stored_values(duckdb::ClientContext& context, const Rel& relation, const Rel& table);

}  // namespace tarn::sql::views
