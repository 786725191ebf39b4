// A session for one piece of a definition's own work, such as a refresh or a check. It has the author's rights and
// the definition's settings, whoever set it going, and sees each table in one snapshot. For one thread at a time.
#pragma once

#include <duckdb/planner/logical_operator.hpp>
#include <memory>
#include <string>

#include "catalog/definitions.h"
#include "sql/lake_context.h"
#include "sql/statements/request.h"

namespace tarn::sql {

struct BoundQuery {
  duckdb::shared_ptr<duckdb::Binder> binder;
  duckdb::unique_ptr<duckdb::LogicalOperator> plan;  // Not optimized.
  std::vector<std::string> names;
};

class SideSession {
 public:
  SideSession(std::shared_ptr<Session> session, const std::string& home, const std::string& zone,
              ProgressCallback progress);

  const Request& request() const { return request_; }
  duckdb::ClientContext& context() const { return request_.context(); }
  BoundQuery bind(duckdb::unique_ptr<duckdb::SQLStatement> query) const;

 private:
  std::shared_ptr<Session> session_;
  Request request_;
};

}  // namespace tarn::sql
