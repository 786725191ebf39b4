// Finds who runs a statement, and runs those that only concern the session.
#include <algorithm>
#include <array>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/execute_statement.hpp>
#include <duckdb/parser/statement/explain_statement.hpp>
#include <duckdb/parser/statement/transaction_statement.hpp>
#include <duckdb/parser/tableref/emptytableref.hpp>

#include "base/error.h"
#include "base/text.h"
#include "catalog/shared_files.h"
#include "services/upkeep.h"
#include "sql/lake_transaction.h"
#include "sql/statements/administration.h"
#include "sql/statements/derived.h"
#include "sql/statements/insert.h"
#include "sql/statements/offerings.h"
#include "sql/statements/statements.h"
#include "sql/views/rewrite.h"
#include "sql/zone_name.h"

namespace tarn::sql {
namespace {

using duckdb::StatementType;
using StatementPtr = duckdb::unique_ptr<duckdb::SQLStatement>;

Reply run_set(const Request& request, Parser& parser) {
  const auto is_sparks = [&](const char* start) {
    return parser.sees(fmt::format("{} .", start)) ||
           (!parser.at_end() && parser.peek()->value().starts_with(fmt::format("{}.", start)));
  };
  if (std::ranges::none_of(std::array{"spark", "hoodie", "hive", "mapreduce", "mapred", "parquet"}, is_sparks))
    return nullptr;
  const std::string text = parser.rest("a setting");
  if (text.find('=') == std::string::npos) parser.unexpected("= and a value");
  const auto unquoted = [](std::string_view part) {
    const std::vector<Token> tokens = tokenize(part);
    return tokens.size() == 1 ? tokens[0].value() : std::string(trim(part));
  };
  const std::string name = unquoted(text.substr(0, text.find('=')));
  const std::string value = unquoted(text.substr(text.find('=') + 1));
  if (lower(name) == "spark.sql.session.timezone")
    return request.run("SET TimeZone = " + quote_string(duckdb_zone(value)));
  if (lower(name) != "spark.sql.sources.partitionoverwritemode" && name != "hoodie.datasource.overwrite.mode") {
    return done({fmt::format("{} is a setting of Spark's; tarn ignores it.", name)});
  }
  if (lower(value) != "static" && lower(value) != "dynamic")
    fail(ErrorKind::Invalid, "{} cannot be '{}': choose from static, dynamic", name, value);
  request.session.settings().overwrites_dynamically = lower(value) == "dynamic";
  return done();
}

// Spark's upkeep of its caches, statistics and lists of partitions. Here every statement sees the latest commit.
Reply run_upkeep(const Request& request, Parser& parser) {
  if (!parser.accept("TABLE") && !parser.accept("REPAIR TABLE") && !parser.accept("LAZY TABLE")) return nullptr;
  const bool may_be_missing = parser.accept("IF EXISTS");
  const auto name = request.resolve(parser.table());
  if (!parser.accept("COMPUTE STATISTICS")) parser.expect_end();
  if (name && !may_be_missing && !request.names().is_taken(*name)) request.open(*name, Privilege::Select);
  return done({"tarn does not need this statement, and ignores it."});
}

// Tools such as pandas index the tables that they make.
Reply run_create_index(const Request& request, Parser& parser) {
  parser.accept("IF NOT EXISTS");
  if (!parser.sees("ON")) parser.name("a name for the index");
  parser.expect("ON");
  const auto name = request.resolve(parser.table());
  if (!name) return nullptr;
  request.open(*name, Privilege::Alter);
  return done({"tarn indexes a table's key and nothing else, and ignores this statement."});
}

Reply run_deallocate(const Request& request, Parser& parser) {
  parser.accept("PREPARE");
  request.session.settings().prepared.erase(lower(parser.name("a prepared statement")));
  return nullptr;
}

Reply run_prepare(const Request& request, Parser& parser) {
  const std::string name = lower(parser.name("a name for the statement"));
  auto& prepared = request.session.settings().prepared;
  prepared.erase(name);
  if (!parser.accept("AS")) return nullptr;
  const auto [sql, clauses] = take_spark_clauses(parser.rest("a statement"));
  const auto change = to_change(request, *request.parse(sql).front(), clauses);
  if (!change) return nullptr;
  prepared[name] = change;
  return done();
}

Reply run_own(const Request& request, std::string_view statement) {
  using Run = Reply (*)(const Request&, Parser&);
  static constexpr std::array<std::pair<const char*, Run>, 20> kVerbs = {{{"ATTACH", run_attach},
                                                                          {"DETACH", run_detach},
                                                                          {"CREATE INDEX", run_create_index},
                                                                          {"CREATE", run_create},
                                                                          {"CALL", run_call},
                                                                          {"ALTER", run_alter},
                                                                          {"COMMENT", run_comment},
                                                                          {"DROP", run_drop},
                                                                          {"TRUNCATE", run_truncate},
                                                                          {"SHOW", run_show},
                                                                          {"DESCRIBE", run_describe},
                                                                          {"DESC", run_describe},
                                                                          {"SET", run_set},
                                                                          {"REFRESH", run_upkeep},
                                                                          {"CACHE", run_upkeep},
                                                                          {"UNCACHE", run_upkeep},
                                                                          {"MSCK", run_upkeep},
                                                                          {"ANALYZE", run_upkeep},
                                                                          {"PREPARE", run_prepare},
                                                                          {"DEALLOCATE", run_deallocate}}};
  Parser parser(statement);
  for (const Run run : {run_user_statement, run_grant_statement, run_rule_statement, run_share_statement}) {
    Reply reply = run(request, parser);
    if (!reply) continue;
    try {
      catalog::sweep_shared_files(request.names());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): their links are dead already, and a server sweeps again.
    }
    return reply;
  }
  for (const Run run : {run_tenant_statement, run_job_statement, run_view_statement, run_check_statement,
                        run_pipeline_statement, run_harvest_statement, run_asset_statement, run_endpoint_statement}) {
    if (Reply reply = run(request, parser)) return reply;
  }
  for (const auto& [verb, run] : kVerbs) {
    if (parser.accept(verb)) return run(request, parser);
  }
  return nullptr;
}

Reply commit(const Request& request, StatementPtr statement) {
  // DuckDB would roll back without a word.
  if (duckdb::ValidChecker::IsInvalidated(request.context().ActiveTransaction())) {
    fail(ErrorKind::Invalid, "a statement of this transaction has failed, so it can only ROLLBACK");
  }
  std::shared_ptr<table::Table> table;
  std::string instant;
  std::vector<catalog::Derivation> derivations;
  try {
    if (changes::Draft* draft = LakeTransaction::of(request.context()).draft()) {
      request.guard().require_writes_again();
      table = draft->original();
      instant = draft->commit(request.progress);
      derivations = std::move(LakeTransaction::of(request.context()).derivations());
    }
  } catch (const std::exception&) {
    request.session.connection().Rollback();
    throw;
  }
  if (instant.empty()) return request.run(std::move(statement));
  // The commit stands, so the rest is no statement that a cancel could interrupt.
  request.context().transaction.Commit();
  std::vector<std::string> notices;
  for (catalog::Derivation& each : derivations) catalog::record_lineage(request.names(), std::move(each), notices);
  const std::string problem = services::keep_up_after(table, instant, request.progress);
  if (!problem.empty()) notices.push_back(problem);
  return done(std::move(notices));
}

// With a last row that says what became of each materialized view.
Reply explain_views(const Request& request, StatementPtr statement) {
  views::take_explanations(request.context());
  Reply plan = request.run(std::move(statement));
  const std::vector<std::string> lines = views::take_explanations(request.context());
  if (lines.empty()) return plan;
  TextRows rows = plan->next_text(TextStyle::Plain);
  rows.push_back({"materialized_views", join(lines, "\n") + "\n"});
  return request.text_rows({plan->columns()[0].name, plan->columns()[1].name}, rows);
}

Reply execute(const Request& request, duckdb::ExecuteStatement& call, const Change& change) {
  Request bound{request.session, request.progress, request.reports_progress};
  for (auto& [name, argument] : call.named_values) {
    auto node = duckdb::make_uniq<duckdb::SelectNode>();
    node->select_list.push_back(std::move(argument));
    node->from_table = duckdb::make_uniq<duckdb::EmptyTableRef>();
    bound.parameters[name] = request.run(to_query(std::move(node), call))->first_value();
  }
  if (bound.parameters.size() > change.statement->named_param_map.size()) {
    fail(ErrorKind::Invalid, "{} takes {} values, not {}", call.name, change.statement->named_param_map.size(),
         bound.parameters.size());
  }
  return run_change(bound, change);
}

Reply run_parsed(const Request& request, StatementPtr statement, const SparkClauses& clauses) {
  const auto& prepared = request.session.settings().prepared;
  if (statement->type == StatementType::EXECUTE_STATEMENT) {
    auto& call = statement->Cast<duckdb::ExecuteStatement>();
    if (const auto found = prepared.find(lower(call.name)); found != prepared.end())
      return execute(request, call, *found->second);
  } else if (statement->type == StatementType::EXPLAIN_STATEMENT) {
    auto& explain = statement->Cast<duckdb::ExplainStatement>();
    if (const auto change = to_change(request, *explain.stmt, clauses))
      explain.stmt = query_of_change(request, *change);
    return explain_views(request, std::move(statement));
  } else if (statement->type == StatementType::TRANSACTION_STATEMENT) {
    const bool commits = statement->Cast<duckdb::TransactionStatement>().info->type == duckdb::TransactionType::COMMIT;
    if (commits && request.in_transaction()) return commit(request, std::move(statement));
  } else if (const auto change = to_change(request, *statement, clauses)) {
    return run_change(request, *change);
  } else if (statement->type == StatementType::INSERT_STATEMENT) {
    if (Reply reply = insert_remotely(request, *statement)) return reply;
  }
  return request.run(std::move(statement));
}

}  // namespace

Reply run_statement(const Request& request, std::string_view statement) {
  if (Reply own = run_own(request, statement)) return own;
  const auto [sql, clauses] = take_spark_clauses(statement);
  Reply reply;
  for (auto& part : request.parse(sql)) {
    Reply latest = run_parsed(request, std::move(part), clauses);
    if (!reply || !latest->is_silent()) reply = std::move(latest);
  }
  return reply;
}

}  // namespace tarn::sql
