#include "sql/view_query.h"

#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/expression/subquery_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "sql/dialect.h"
#include "sql/lake_context.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

using Iterator = duckdb::ParsedExpressionIterator;
using Visit = std::function<void(duckdb::BaseTableRef&)>;

void visit_tables(duckdb::QueryNode& node, const Visit& visit) {
  const auto in_expression = [&](duckdb::unique_ptr<duckdb::ParsedExpression>& expression) {
    Iterator::VisitExpressionMutable<duckdb::SubqueryExpression>(
        *expression, [&](auto& inner) { visit_tables(*inner.subquery->node, visit); });
  };
  Iterator::EnumerateQueryNodeChildren(node, in_expression, [&](duckdb::TableRef& table) {
    if (table.type == duckdb::TableReferenceType::BASE_TABLE) visit(table.Cast<duckdb::BaseTableRef>());
  });
}

// Any name that a WITH clause may define, at whatever depth: `name AS (` or `name (`.
std::set<std::string> local_names(std::string_view query) {
  const std::vector<Token> tokens = tokenize(query);
  std::set<std::string> names;
  for (std::size_t i = 1; i + 2 < tokens.size(); ++i) {
    const bool is_listed = tokens[i - 1].is("WITH") || tokens[i - 1].is("RECURSIVE") || tokens[i - 1].is(",");
    const bool has_body = tokens[i + 1].is("AS") &&
                          (tokens[i + 2].is("(") || tokens[i + 2].is("MATERIALIZED") || tokens[i + 2].is("NOT"));
    if (is_listed && (has_body || tokens[i + 1].is("("))) names.insert(lower(tokens[i].value()));
  }
  return names;
}

}  // namespace

duckdb::unique_ptr<duckdb::SelectStatement> view_query(catalog::Names& names, const catalog::View& view) {
  duckdb::Parser parser;
  parser.ParseQuery(to_duckdb_dialect(view.query));
  if (parser.statements.size() != 1 || parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
    fail(ErrorKind::Invalid, "a view must be one SELECT");
  }
  auto query = duckdb::unique_ptr_cast<duckdb::SQLStatement, duckdb::SelectStatement>(std::move(parser.statements[0]));
  const std::set<std::string> locals = local_names(view.query);
  visit_tables(*query->node, [&](duckdb::BaseTableRef& table) {
    if (!table.schema_name.empty() || locals.contains(lower(table.table_name)) ||
        !table::is_legal_name(table.table_name))
      return;
    if (!names.is_taken(names.directory().resolve_in(view.home, table.table_name))) return;
    table.catalog_name = kCatalogName;
    table.schema_name = view.home;
  });
  if (view.outputs.empty()) return query;
  auto node = duckdb::make_uniq<duckdb::SelectNode>();
  for (const std::string& column : view.outputs)
    node->select_list.push_back(duckdb::make_uniq<duckdb::ColumnRefExpression>(column));
  node->from_table = duckdb::make_uniq<duckdb::SubqueryRef>(std::move(query), view.name);
  auto pinned = duckdb::make_uniq<duckdb::SelectStatement>();
  pinned->node = std::move(node);
  return pinned;
}

}  // namespace tarn::sql
