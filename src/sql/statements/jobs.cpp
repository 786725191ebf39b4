// MAINTAIN TABLE and CANCEL JOB, which speak to the table service through its queue.
#include <algorithm>

#include "base/error.h"
#include "sql/lake_context.h"
#include "sql/statements/administration.h"
#include "table/write_rules.h"

namespace tarn::sql {
namespace {

// Ahead of all that the server finds by itself.
constexpr std::int64_t kRequestedNeed = 1'000'000;

Reply submit(const Request& request, Parser& parser) {
  const TableReference typed = parser.table();
  const bool is_full = parser.accept("FULL");
  std::string kind = is_full ? "full" : "due";
  if (parser.accept("ENGINE SPARK")) {
    kind += " on spark";
  } else if (parser.accept("ENGINE LOCAL")) {
    kind += " on local";
  }
  parser.expect_end();
  request.refuse_in_transaction();
  const auto name = typed.name.find('/') == std::string::npos ? request.resolve(typed) : std::nullopt;
  if (!name) fail(ErrorKind::Invalid, "{} is not the name of one of the lake's tables", typed.name);
  table::check_writable(*request.open(*name, Privilege::Alter)->snapshot());
  const Guard& guard = request.guard();
  LakeContext& lake = request.session.lake();
  const std::string id = lake.estate->jobs().submit({.tenant = lake.realm.tenant.name,
                                                     .database = name->database,
                                                     .table = name->name,
                                                     .kind = kind,
                                                     .need = kRequestedNeed,
                                                     .submitter = guard.is_owner() ? "owner" : guard.account().user});
  return request.text_rows({"id"}, {{id}});
}

Reply cancel(const Request& request, Parser& parser) {
  const std::string id = parser.text("a job's id in quotes");
  parser.expect_end();
  request.refuse_in_transaction();
  LakeContext& lake = request.session.lake();
  const auto jobs = lake.estate->jobs().list(lake.realm.tenant.name);
  const auto job = std::ranges::find(jobs, id, &catalog::QueuedJob::id);
  if (job == jobs.end() || !request.guard().has(Privilege::Alter, {job->database, job->table}))
    fail(ErrorKind::NotFound, "there is no job {}", id);
  if (!lake.estate->jobs().cancel(id)) fail(ErrorKind::Conflict, "the job {} has ended", id);
  return done();
}

}  // namespace

Reply run_job_statement(const Request& request, Parser& parser) {
  if (parser.accept("MAINTAIN TABLE")) return submit(request, parser);
  return parser.accept("CANCEL JOB") ? cancel(request, parser) : nullptr;
}

}  // namespace tarn::sql
