// RUN PIPELINE and DROP PIPELINE, for those that are deployed.
#include "base/error.h"
#include "catalog/runs.h"
#include "sql/statements/derived.h"

namespace tarn::sql {

Reply run_pipeline_statement(const Request& request, Parser& parser) {
  const bool runs = parser.accept("RUN PIPELINE");
  if (!runs && !parser.accept("DROP PIPELINE")) return nullptr;
  const bool may_be_missing = !runs && parser.accept("IF EXISTS");
  const std::string name = parser.name("a pipeline");
  const std::string day = runs && parser.accept("FOR") ? parser.text("a date in quotes") : "";
  parser.expect_end();
  request.refuse_in_transaction();
  catalog::Store& store = request.names().catalog().store();
  const catalog::Definitions<catalog::Pipeline> pipelines(store);
  const auto pipeline = pipelines.find({}, name);
  if (!pipeline || !is_author_or_administrator(request.guard(), pipeline->author)) {
    if (may_be_missing) return done();
    fail(ErrorKind::NotFound, "no pipeline {} is deployed", name);
  }
  if (!runs) {
    pipelines.remove({}, name);
    return done();
  }
  const catalog::Run run{.pipeline = pipeline->name,
                         .cause = "request",
                         .day = day.empty()
                                    ? pipeline->schedule.day_at(request.names().directory().env()->clock->now_ms())
                                    : duckdb::Value(day).DefaultCastAs(duckdb::LogicalType::DATE).ToString(),
                         .actor = pipeline->author.user};
  return request.text_rows({"id"}, {{catalog::Runs(store, *request.names().directory().env()->clock).queue(run)}});
}

}  // namespace tarn::sql
