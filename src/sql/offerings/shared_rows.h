// A table as the session's recipient sees it, in the types that Delta has. Call these within
// Session::run_as_statement.
#pragma once

#include <memory>
#include <string>

#include "sql/session.h"

namespace tarn::sql {

struct SharedShape {
  std::string schema;  // Spark's JSON.
  std::string query;
};

// Takes up the access rules of now, and gives their version.
std::string refresh_rights(Session& session);

SharedShape describe_shared(Session& session, const table::TableName& table);
std::shared_ptr<Rows> read_shared(Session& session, const SharedShape& shape, const ProgressCallback& progress);

}  // namespace tarn::sql
