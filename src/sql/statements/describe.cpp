// What a statement would give, for the protocols that prepare statements.
#include <algorithm>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/subqueryref.hpp>

#include "sql/errors.h"
#include "sql/statements/change.h"
#include "sql/statements/query_template.h"
#include "sql/statements/statements.h"

namespace tarn::sql {
namespace {

bool is_known(const duckdb::LogicalType& type) { return type.IsComplete() && type != duckdb::LogicalType::SQLNULL; }

// Where the parameters' types decide the columns', they are taken for text.
Reply try_with_nulls(Request request, const duckdb::SQLStatement& query, const Description& known) {
  for (const auto& [name, place] : query.named_param_map)
    request.parameters[name] = duckdb::Value(known.parameter_types.contains(name) ? duckdb::LogicalType::SQLNULL
                                                                                  : duckdb::LogicalType::VARCHAR);
  auto node = QueryTemplate().parse("SELECT * LIMIT 0");
  node->from_table = duckdb::make_uniq<duckdb::SubqueryRef>(
      duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(query.Copy()));
  return request.run(to_query(std::move(node), query));
}

}  // namespace

Description describe_statement(const Request& request, std::string_view statement) {
  const Parser words(statement);
  const auto starts = [&](std::initializer_list<const char*> verbs) {
    return std::ranges::any_of(verbs, [&](const char* verb) { return words.sees(verb); });
  };
  // These change nothing, and are quick.
  if (starts({"SHOW", "DESCRIBE", "DESC"})) return {run_statement(request, statement)};
  if (starts({"EXPLAIN"})) return {request.text_rows({"explain_key", "explain_value"}, {})};
  if (!starts({"SELECT", "WITH", "FROM", "VALUES", "TABLE", "(", "SUMMARIZE", "INSERT", "UPDATE", "DELETE", "MERGE"}))
    return {};
  const auto [sql, clauses] = take_spark_clauses(statement);
  auto parts = request.parse(sql);
  const auto change = to_change(request, *parts.back(), clauses);
  const auto query = change ? query_of_change(request, *change) : std::move(parts.back());
  if (query->type != duckdb::StatementType::SELECT_STATEMENT || parts.size() > 1) return {};
  const auto prepared = request.session.connection().Prepare(query->Copy());
  if (prepared->HasError()) throw from_duckdb(prepared->GetErrorObject());
  Description description;
  for (const auto& [name, type] : prepared->GetExpectedParameterTypes()) {
    if (is_known(type)) description.parameter_types[name] = type.ToString();
  }
  if (change) return description;
  const auto& types = prepared->GetTypes();
  description.shape = std::ranges::all_of(types, &duckdb::LogicalType::IsComplete)
                          ? request.value_rows(prepared->GetNames(), types, 0, {})
                          : try_with_nulls(request, *query, description);
  return description;
}

}  // namespace tarn::sql
