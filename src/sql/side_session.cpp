#include "sql/side_session.h"

#include <fmt/format.h>

#include <duckdb/planner/planner.hpp>

#include "base/error.h"
#include "sql/errors.h"
#include "sql/views/rewrite.h"

namespace tarn::sql {

SideSession::SideSession(std::shared_ptr<Session> session, const std::string& home, const std::string& zone,
                         ProgressCallback progress)
    : session_(std::move(session)),
      request_{*session_, progress ? std::move(progress) : [](const Progress& /*state*/) { return true; }} {
  session_->start_in(home, zone);
  request_.run(fmt::format("SET SESSION {} = false", views::kRewriteSetting));
  session_->connection().BeginTransaction();
}

BoundQuery SideSession::bind(duckdb::unique_ptr<duckdb::SQLStatement> query) const {
  BoundQuery bound;
  calling_duckdb([&] {
    context().RunFunctionInTransaction([&] {
      duckdb::Planner planner(context());
      planner.CreatePlan(std::move(query));
      if (!planner.plan || planner.properties.parameter_count > 0)
        fail(ErrorKind::Invalid, "a stored query cannot have parameters");
      bound = {planner.binder, std::move(planner.plan), planner.names};
    });
  });
  return bound;
}

}  // namespace tarn::sql
