#include "sql/quality/rule.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sql/statements/parser.h"

namespace tarn::sql::quality {
namespace {

using Names = std::vector<std::string>;

Names quoted(Names names) {
  for (std::string& name : names) name = quote_name(name);
  return names;
}

std::string none_is_null(const Names& columns) { return join(columns, " IS NOT NULL AND ") + " IS NOT NULL"; }

// A query need not say SELECT.
bool has_subquery(const std::vector<Token>& tokens) {
  const auto starts_query = [](const Token& before, const Token& token) {
    return before.is("(") &&
           is_any(token, {"from", "with", "table", "pivot", "unpivot", "pivot_wider", "pivot_longer", "summarize"});
  };
  return std::ranges::any_of(tokens, [](const Token& token) { return token.is("SELECT"); }) ||
         std::ranges::adjacent_find(tokens, starts_query) != tokens.end();
}

}  // namespace

Rule::Rule(const std::string& text) : before_("SELECT *") {
  Parser parser(text);
  if (parser.accept("AS")) {
    before_ = parser.rest("a query");
  } else if (parser.accept("NOT NULL")) {
    after_ = fmt::format("WHERE NOT ({})", none_is_null(quoted(parser.names_in_parentheses())));
    is_of_rows_ = true;
  } else if (parser.accept("UNIQUE")) {
    const Names columns = quoted(parser.names_in_parentheses());
    before_ = fmt::format("SELECT {}, count(*) AS times", join(columns, ", "));
    after_ = fmt::format("WHERE {} GROUP BY ALL HAVING count(*) > 1", none_is_null(columns));
  } else if (parser.accept("FOREIGN KEY")) {
    const Names columns = quoted(parser.names_in_parentheses());
    parser.expect("REFERENCES");
    const std::string parent = join(quoted(parser.dotted_name("a table")), ".");
    const Names keys = parser.sees("(") ? quoted(parser.names_in_parentheses()) : columns;
    if (keys.size() != columns.size())
      fail(ErrorKind::Invalid, "{} columns cannot refer to {}", columns.size(), keys.size());
    Names aliases;
    Names equalities;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      aliases.push_back(fmt::format("_tarn_parent.{} AS _tarn_key{}", keys[i], i));
      equalities.push_back(fmt::format("{} = _tarn_key{}", columns[i], i));
    }
    after_ = fmt::format("ANTI JOIN (SELECT {} FROM {} AS _tarn_parent) ON {} WHERE {}", join(aliases, ", "), parent,
                         join(equalities, " AND "), none_is_null(columns));
    is_of_rows_ = true;
  } else if (parser.accept("FRESH (")) {
    const std::string latest = fmt::format("max({})::TIMESTAMPTZ", quote_name(parser.name("a column")));
    parser.expect(") WITHIN");
    before_ = fmt::format("SELECT {} AS latest", latest);
    after_ = fmt::format("HAVING {0} IS NULL OR {0} < now() - ({1}\n)", latest, parser.rest("an interval"));
  } else if (parser.accept("(")) {
    const std::vector<Token> tokens = parser.until_closed();
    if (tokens.empty()) parser.unexpected("a condition");
    parser.expect(")");
    after_ = fmt::format("WHERE NOT ({})", std::string_view(tokens.front().text.begin(), tokens.back().text.end()));
    is_of_rows_ = !has_subquery(tokens);
  } else {
    parser.unexpected("NOT NULL, UNIQUE, FOREIGN KEY, FRESH, a condition in parentheses, or AS and a query");
  }
  parser.expect_end();
}

std::string Rule::failures(const std::string& rows, const std::string& table) const {
  return after_.empty() ? before_ : fmt::format("{} FROM {} AS {} {}", before_, rows, quote_name(table), after_);
}

}  // namespace tarn::sql::quality
