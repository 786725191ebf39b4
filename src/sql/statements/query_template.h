// Builds a query from tarn's own text with holes for a user's expressions, which so never turn into text and back.
#pragma once

#include <duckdb/parser/expression/cast_expression.hpp>
#include <duckdb/parser/expression/columnref_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <map>
#include <string>

namespace tarn::sql {

using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;

class QueryTemplate {
 public:
  // The text that stands for the expression.
  std::string hole(ExpressionPtr expression);
  // Holes may be in the select list.
  duckdb::unique_ptr<duckdb::SelectNode> parse(const std::string& text) const;

 private:
  void fill(ExpressionPtr& expression) const;

  std::map<std::string, ExpressionPtr> holes_;
};

}  // namespace tarn::sql
