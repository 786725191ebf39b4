// CREATE CHECK, DROP CHECK and CHECK TABLE.
#include "sql/quality/checks.h"

#include <algorithm>

#include "base/error.h"
#include "sql/catalog.h"
#include "sql/lake_context.h"
#include "sql/quality/rule.h"
#include "sql/statements/derived.h"

namespace tarn::sql {
namespace {

using catalog::Check;
using catalog::CheckResult;

catalog::Definitions<Check> checks_of(const Request& request) {
  return catalog::Definitions<Check>(request.names().catalog().store());
}

// Returns false if no write of tarn's can reach it.
bool mark(const Request& request, const table::TableName& name) {
  const auto table = request.names().directory().find(name);
  if (!table || table->snapshot()->config->get(timeline::key::kWriters).empty()) return false;
  Properties wanted;
  quality::mark_if_checked(request.names(), name, wanted);
  if (wanted.empty() == table->snapshot()->config->get(table::kChecksSetting).empty()) return true;
  if (wanted.empty()) {
    table->unset_properties({table::kChecksSetting});
  } else {
    table->set_properties(wanted);
  }
  return true;
}

CheckResult run(const Request& request, const Check& check) {
  return quality::run_check(request.session.lake().connect(check.author), check, nullptr, request.progress);
}

Reply create_check(const Request& request, Parser& parser, bool replaces) {
  Check check{.name = parser.name("a name for the check"),
              .home = current_database(request.context()),
              .zone = request.session.time_zone(),
              .step = request.session.settings().step,
              .author = request.author()};
  parser.expect("ON");
  const table::TableName name = lake_name(request, parser);
  check.object = {name.database, name.name};
  check.is_blocking = !parser.accept("WARN");
  check.rule = parser.rest("a rule");
  static_cast<void>(quality::Rule(check.rule));
  request.refuse_in_transaction();
  // A step's checks come before its statements, so that they judge even its first rows.
  const bool is_step = !request.session.settings().step.empty();
  if (is_step && !request.names().is_taken(name)) {
    request.guard().require(Privilege::Create, {name.database});
  } else {
    request.authorize(name, Privilege::Alter);
    request.authorize(name, Privilege::Select);
    if (!request.names().is_taken(name)) request.open_authorized(name);
  }
  const auto earlier = checks_of(request).find(check.object, check.name);
  if (earlier && !replaces && !is_step)
    fail(ErrorKind::Invalid, "{} has a check {} already", check.object.text(), check.name);
  checks_of(request).put(check);
  try {
    const bool is_guarded = mark(request, name);
    if (is_step) return done();
    const CheckResult result = run(request, check);
    if (result.outcome == "error" || (check.is_blocking && !result.has_passed()))
      fail(ErrorKind::Invalid, "{}; it was not created", quality::describe(result, true));
    catalog::add_check_results(request.names().catalog().store(), {result});
    if (!result.has_passed()) return done({quality::describe(result, true)});
    if (is_guarded || !check.is_blocking) return done();
    return done({"tarn does not write this, so the check runs only in CHECK TABLE and pipelines."});
  } catch (const std::exception&) {
    earlier ? checks_of(request).put(*earlier) : void(checks_of(request).remove(check.object, check.name));
    mark(request, name);
    throw;
  }
}

Reply drop_check(const Request& request, Parser& parser) {
  const bool may_be_missing = parser.accept("IF EXISTS");
  const std::string check = parser.name("a check");
  parser.expect("ON");
  const table::TableName name = lake_name(request, parser);
  parser.expect_end();
  request.refuse_in_transaction();
  request.authorize(name, Privilege::Alter);
  if (!checks_of(request).remove({name.database, name.name}, check) && !may_be_missing)
    fail(ErrorKind::NotFound, "{}.{} has no check {}", name.database, name.name, check);
  mark(request, name);
  return done();
}

Reply check_table(const Request& request, Parser& parser) {
  const table::TableName name = lake_name(request, parser);
  parser.expect_end();
  request.authorize(name, Privilege::Select);
  if (!request.names().is_taken(name)) request.open_authorized(name);
  std::vector<CheckResult> results;
  std::vector<std::vector<duckdb::Value>> rows;
  for (const Check& check : checks_of(request).list({name.database, name.name})) {
    const CheckResult& result = results.emplace_back(run(request, check));
    const bool is_shown = !result.detail.empty() && is_author_or_administrator(request.guard(), check.author);
    rows.push_back({result.name, result.severity, result.outcome, duckdb::Value::BIGINT(result.failures),
                    is_shown ? duckdb::Value(result.detail) : duckdb::Value()});
  }
  catalog::add_check_results(request.names().catalog().store(), results);
  const duckdb::LogicalType text = duckdb::LogicalType::VARCHAR;
  return request.value_rows({"name", "severity", "outcome", "failures", "detail"},
                            {text, text, text, duckdb::LogicalType::BIGINT, text}, rows.size(),
                            [&](std::size_t row, std::size_t column) { return rows[row][column]; });
}

}  // namespace

Reply run_check_statement(const Request& request, Parser& parser) {
  if (parser.accept("CREATE CHECK")) return create_check(request, parser, false);
  if (parser.accept("CREATE OR REPLACE CHECK")) return create_check(request, parser, true);
  if (parser.accept("DROP CHECK")) return drop_check(request, parser);
  return parser.accept("CHECK TABLE") ? check_table(request, parser) : nullptr;
}

}  // namespace tarn::sql
