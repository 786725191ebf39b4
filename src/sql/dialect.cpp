#include "sql/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

struct Edit {
  std::size_t tokens = 0;  // How many it replaces.
  std::string text;
  const char* close = nullptr;  // Where a parenthesis that the text opens is to be closed.
};

bool ends_table_reference(const Token& token) {
  static constexpr std::array kKeywords = {
      "where",     "group",  "order",   "limit",  "offset",  "having", "join",    "inner",       "left",       "right",
      "full",      "cross",  "natural", "semi",   "anti",    "asof",   "on",      "using",       "union",      "except",
      "intersect", "window", "when",    "select", "qualify", "pivot",  "unpivot", "tablesample", "positional", "fetch"};
  return !token.is_name() || std::ranges::any_of(kKeywords, [&](const char* word) { return token.is(word); });
}

std::string spell(const Token& token) {
  return token.text[0] == '`' ? quote_name(token.value()) : std::string(token.text);
}

// Spark puts the alias after the time, and DuckDB before it.
Edit time_travel(std::span<const Token> tokens) {
  std::size_t at = tokens[0].is("for") ? 1 : 0;
  if (tokens.size() < at + 4 || !(tokens[at].is("timestamp") || tokens[at].is("system_time")) ||
      !tokens[at + 1].is("as") || !tokens[at + 2].is("of")) {
    return {};
  }
  at += tokens[at + 3].is("timestamp") && tokens.size() > at + 4 ? 4 : 3;
  const Token& time = tokens[at++];
  if (time.kind != TokenKind::String && time.kind != TokenKind::Number) return {};
  std::string alias;
  if (at + 1 < tokens.size() && tokens[at].is("as")) ++at;
  if (at < tokens.size() && !ends_table_reference(tokens[at])) alias = spell(tokens[at++]) + " ";
  return {at, fmt::format("{}AT (TIMESTAMP => {})", alias, quote_string(time.value()))};
}

// Where the operand at `at` ends: names, literals, calls and parentheses, joined by `||`, `.` or `::`.
std::size_t operand_end(std::span<const Token> tokens, std::size_t at) {
  int depth = 0;
  for (bool wants_more = true; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const bool joins = is_any(token, {"|", ".", ":", "$"});
    if (is_any(token, {"(", "["}) || token.is("case")) {
      ++depth;
    } else if (depth > 0) {
      depth -= is_any(token, {")", "]", "end"}) ? 1 : 0;
    } else if (!joins && !(wants_more && (token.kind != TokenKind::Symbol || token.is("?")))) {
      break;
    }
    wants_more = joins;
  }
  return at;
}

// DuckDB's grammar takes these names for types, unless they are quoted.
bool calls_type_name(std::span<const Token> tokens) {
  if (tokens.size() < 3 || !tokens[1].is("(")) return false;
  if (tokens[0].is("array")) {
    const auto first =
        std::find_if(tokens.begin() + 2, tokens.end(), [](const Token& token) { return !token.is("("); });
    if (first == tokens.end() || !is_any(*first, {"select", "with", "from", "values"})) return true;
    // ARRAY(SELECT ...) is DuckDB's, unless the query is the first of several items.
    const std::size_t end = operand_end(tokens, 2);
    return tokens[2].is("(") && end < tokens.size() && tokens[end].is(",");
  }
  if (is_any(tokens[0], {"float", "timestamp"})) {
    const bool is_precision =
        tokens.size() > 3 && tokens[3].is(")") && all_digits(tokens[2].text) && tokens[2].text.size() <= 2;
    return !is_precision;
  }
  return is_any(tokens[0], {"int", "bigint", "boolean"});
}

bool ends_operand(const Token& token) {
  if (token.kind == TokenKind::Symbol) return is_any(token, {")", "]", "?"});
  return !is_any(token, {"select", "distinct", "from", "join", "where", "having", "qualify", "on", "by", "as", "and",
                         "or", "not", "case", "when", "then", "else"});
}

// The operators are macros. They bind as tightly as `||`, so the pattern needs parentheses.
Edit rlike(std::span<const Token> tokens, const Token* previous) {
  const std::size_t at = tokens[0].is("not") ? 2 : 1;
  if (tokens.size() <= at || previous == nullptr) return {};
  // `regexp` is a likely name for a column, so it is the operator only before a literal.
  const bool is_named =
      tokens[at - 1].is("rlike") || (tokens[at - 1].is("regexp") && tokens[at].kind == TokenKind::String);
  if (!is_named || !ends_operand(*previous) || tokens[at].is("from")) return {};
  const std::size_t end = operand_end(tokens, at);
  if (end == at) return {};
  return {at, at == 2 ? " !=~ (" : " =~ (", tokens[end - 1].text.end()};
}

bool touches(const Token& left, const Token& right) { return left.text.end() == right.text.begin(); }

// 10L, 1.5D and the like.
Edit typed_number(std::span<const Token> tokens) {
  const std::size_t at = tokens[0].is(".") ? 1 : 0;
  if (tokens.size() < at + 2 || tokens[at].kind != TokenKind::Number || !touches(tokens[at], tokens[at + 1])) return {};
  const std::string number(tokens[0].text.begin(), tokens[at].text.end());
  if (tokens[at + 1].is("BD")) return {at + 2, number};
  for (const auto& [suffix, type] :
       {std::pair("L", "BIGINT"), {"D", "DOUBLE"}, {"F", "FLOAT"}, {"S", "SMALLINT"}, {"Y", "TINYINT"}}) {
    if (tokens[at + 1].is(suffix)) return {at + 2, fmt::format("CAST({} AS {})", number, type)};
  }
  return {};
}

// These only arrange rows among Spark's tasks.
Edit arrangement(std::span<const Token> tokens, const Token* previous) {
  if (tokens.size() < 3 || !is_any(tokens[0], {"distribute", "cluster", "sort"}) || !tokens[1].is("by") ||
      previous == nullptr || !ends_operand(*previous))
    return {};
  std::size_t end = 2;
  for (int depth = 0; end < tokens.size(); ++end) {
    if (depth == 0 && is_any(tokens[end], {")", ";", "limit", "union", "except", "intersect"})) break;
    depth += tokens[end].is("(") ? 1 : (tokens[end].is(")") ? -1 : 0);
  }
  if (end < tokens.size() && tokens[end].is("limit")) return {};  // Then the order chooses the rows.
  return {end, ""};
}

Edit operator_or_join(std::span<const Token> tokens, const Token* previous) {
  if (tokens.size() < 2 || previous == nullptr) return {};
  if (tokens[0].is("<") && tokens[1].is("=>")) return {2, " IS NOT DISTINCT FROM "};
  if (tokens[0].is("left") && is_any(tokens[1], {"semi", "anti"})) return {1, ""};
  const bool starts_operand = tokens[1].kind == TokenKind::Number || tokens[1].is("(") ||
                              (!ends_table_reference(tokens[1]) && !tokens[1].is("from"));
  const bool follows_operand =
      previous->kind == TokenKind::Number || previous->is(")") ||
      (ends_operand(*previous) && !is_any(*previous, {"table", "into", "view", "exists", "update", "using", "with"}));
  const bool is_name = is_any(tokens[1], {"as", "is", "in", "and", "or", "not", "like", "between", "asc", "desc",
                                          "then", "else", "end", "set"});
  return tokens[0].is("div") && follows_operand && starts_operand && !is_name ? Edit{1, "// [] //"} : Edit();
}

// FROM parquet.`/path`, and Spark's name for its catalog.
Edit qualified_table(std::span<const Token> tokens, const Token* previous) {
  if (tokens.size() < 3 || !tokens[1].is(".")) return {};
  if (tokens[0].is("spark_catalog")) return {1, "tarn"};
  if (previous == nullptr || !is_any(*previous, {"from", "join", "using"}) || tokens[2].text[0] != '`' ||
      tokens[2].text.find('/') == std::string::npos)
    return {};
  for (const auto& [format, reader] :
       {std::pair("hudi", "hudi_query"), {"parquet", "read_parquet"}, {"csv", "read_csv"}, {"json", "read_json"}}) {
    if (tokens[0].is(format)) return {3, fmt::format("{}({})", reader, quote_string(tokens[2].value()))};
  }
  return {};
}

Edit edit_at(std::span<const Token> tokens, const Token* previous) {
  if (tokens[0].kind == TokenKind::QuotedName) return {1, spell(tokens[0])};
  if (tokens[0].is("default") &&
      ((tokens.size() > 1 && tokens[1].is(".")) || (previous != nullptr && previous->is("use")))) {
    return {1, quote_name("default")};
  }
  if (calls_type_name(tokens)) return {1, quote_name(tokens[0].text)};
  if (tokens.size() > 2 && tokens[0].is("map") && tokens[1].is("(") && tokens[2].kind == TokenKind::String)
    return {1, "map_of_pairs"};
  for (const auto mend : {rlike, arrangement, operator_or_join, qualified_table}) {
    if (Edit edit = mend(tokens, previous); edit.tokens > 0) return edit;
  }
  if (Edit edit = typed_number(tokens); edit.tokens > 0) return edit;
  return time_travel(tokens);
}

}  // namespace

std::string to_duckdb_dialect(std::string_view statement) {
  const std::vector<Token> tokens = tokenize(statement);
  std::string out;
  const char* copied = statement.begin();
  std::vector<const char*> closes;
  const auto copy_to = [&](const char* end) {
    for (; !closes.empty() && closes.back() <= end; closes.pop_back()) {
      const char* close = std::max(copied, closes.back());
      out.append(std::exchange(copied, close), close) += ')';
    }
    out.append(copied, end);
  };
  for (std::size_t i = 0; i < tokens.size();) {
    const Edit edit = edit_at(std::span(tokens).subspan(i), i > 0 ? &tokens[i - 1] : nullptr);
    if (edit.tokens > 0) {
      copy_to(tokens[i].text.begin());
      out += edit.text;
      if (edit.close != nullptr) closes.push_back(edit.close);
      copied = tokens[i + edit.tokens - 1].text.end();
    }
    i += std::max<std::size_t>(edit.tokens, 1);
  }
  copy_to(statement.end());
  return out;
}

}  // namespace tarn::sql
