#include "sql/statements/query_template.h"

#include <fmt/format.h>

#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/select_statement.hpp>

#include "sql/tokens.h"

namespace tarn::sql {

std::string QueryTemplate::hole(ExpressionPtr expression) {
  const std::string name = fmt::format("hole {}", holes_.size());
  holes_[name] = std::move(expression);
  return quote_name(name);
}

void QueryTemplate::fill(ExpressionPtr& expression) const {
  // A place in this text would mislead in an error, which shows the user's.
  expression->SetQueryLocation({});
  if (expression->GetExpressionClass() == duckdb::ExpressionClass::COLUMN_REF) {
    const auto& names = expression->Cast<duckdb::ColumnRefExpression>().column_names;
    if (names.size() != 1 || !holes_.contains(names[0])) return;
    ExpressionPtr filled = holes_.at(names[0])->Copy();
    filled->SetAlias(expression->GetAlias());
    expression = std::move(filled);
    return;
  }
  duckdb::ParsedExpressionIterator::EnumerateChildren(*expression, [&](ExpressionPtr& child) { fill(child); });
}

duckdb::unique_ptr<duckdb::SelectNode> QueryTemplate::parse(const std::string& text) const {
  duckdb::Parser parser;
  parser.ParseQuery(text);
  auto node = duckdb::unique_ptr_cast<duckdb::QueryNode, duckdb::SelectNode>(
      std::move(parser.statements.at(0)->Cast<duckdb::SelectStatement>().node));
  for (auto& expression : node->select_list) fill(expression);

  return node;
}

}  // namespace tarn::sql
