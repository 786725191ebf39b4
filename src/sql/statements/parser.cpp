#include "sql/statements/parser.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"

namespace tarn::sql {
namespace {

// As DuckDB draws it.
std::string point_at(std::string_view statement, std::size_t offset) {
  constexpr std::size_t kContextBytes = 60;
  const std::size_t line_start = offset == 0 ? 0 : statement.rfind('\n', offset - 1) + 1;
  std::size_t start = std::max(line_start, offset - std::min(offset, kContextBytes));
  std::size_t end = std::min({statement.find('\n', offset), statement.size(), offset + kContextBytes});
  while (start > line_start && !starts_character(statement[start])) --start;
  while (end < statement.size() && !starts_character(statement[end])) ++end;
  std::string line = fmt::format("LINE {}: {}{}", std::ranges::count(statement.substr(0, offset), '\n') + 1,
                                 start > line_start ? "..." : "", statement.substr(start, offset - start));
  const std::string margin(std::ranges::count_if(line, starts_character), ' ');
  line += statement.substr(offset, end - offset);
  std::ranges::replace(line, '\t', ' ');
  return fmt::format("\n\n{}\n{}^", line, margin);
}

}  // namespace

Parser::Parser(std::string_view statement) : statement_(statement), tokens_(tokenize(statement)) {
  while (!tokens_.empty() && tokens_.back().is(";")) tokens_.pop_back();
}

bool Parser::sees(std::string_view words) const {
  for (std::size_t ahead = 0; !words.empty(); ++ahead) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (peek(ahead) == nullptr || !peek(ahead)->is(word)) return false;
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
  return true;
}

bool Parser::accept(std::string_view words) {
  const bool found = sees(words);
  if (found) next_ += std::ranges::count(words, ' ') + 1;
  return found;
}

void Parser::expect(std::string_view words) {
  if (!accept(words)) unexpected(words);
}

void Parser::expect_end() const {
  if (!at_end()) unexpected("the end of the statement");
}

void Parser::unexpected(std::string_view wanted) const {
  const char* end = tokens_.empty() ? statement_.begin() : tokens_.back().text.end();
  const char* place = at_end() ? end : peek()->text.begin();
  fail(ErrorKind::Invalid, "syntax error at {}: expected {}{}",
       at_end() ? "the end of the statement" : fmt::format("\"{}\"", peek()->text.substr(0, 40)), wanted,
       point_at(statement_, place - statement_.begin()));
}

std::string Parser::rest(std::string_view wanted) {
  if (at_end()) unexpected(wanted);
  return {tokens_[std::exchange(next_, tokens_.size())].text.begin(), tokens_.back().text.end()};
}

std::vector<Token> Parser::until_closed() {
  std::vector<Token> taken;
  for (int depth = 0; !at_end() && (depth > 0 || !sees(")")); skip()) {
    depth += sees("(") ? 1 : (sees(")") ? -1 : 0);
    taken.push_back(*peek());
  }
  return taken;
}

std::string Parser::atom(std::string_view wanted) {
  const bool is_negative = accept("-");
  if (at_end() || peek()->kind == TokenKind::Symbol || peek()->kind == TokenKind::Unclosed) unexpected(wanted);
  return (is_negative ? "-" : "") + tokens_[next_++].value();
}

std::string Parser::name(std::string_view wanted) {
  if (at_end() || !peek()->is_name()) unexpected(wanted);
  return atom(wanted);
}

std::vector<std::string> Parser::dotted_name(std::string_view wanted) {
  std::vector<std::string> parts = {name(wanted)};
  while (accept(".")) parts.push_back(name(wanted));
  return parts;
}

std::vector<std::string> Parser::names_in_parentheses() {
  std::vector<std::string> names;
  expect("(");
  do {
    names.push_back(name("a column"));
  } while (accept(","));
  expect(")");
  return names;
}

TableReference Parser::table() {
  if (!at_end() && peek()->kind == TokenKind::String) return {.name = atom("a table")};
  TableReference table{.name = name("a table")};
  while (table.catalog.empty() && accept(".")) table = {table.database, table.name, name("a table")};
  return table;
}

std::string Parser::text(std::string_view wanted) {
  if (at_end() || (peek()->kind != TokenKind::String && !(peek()->is_name() && peek()->text[0] == '"')))
    unexpected(wanted);
  return atom(wanted);
}

int Parser::number(std::string_view wanted) {
  if (at_end() || !all_digits(peek()->text) || peek()->text.size() > 9) unexpected(wanted);
  return std::stoi(atom(wanted));
}

// As in Spark, a key may be bare and dotted, and the equals sign may be left out.
Properties Parser::properties() {
  Properties properties;
  expect("(");
  do {
    std::string key = atom("a property's name");
    while (accept(".")) key += "." + atom("a property's name");
    accept("=");
    properties[key] = atom("a value");
  } while (accept(","));
  expect(")");
  return properties;
}

PartitionSpec Parser::partition_spec() {
  PartitionSpec spec;
  expect("(");
  do {
    PartitionValue& value = spec.emplace_back(PartitionValue{name("a partition column")});
    value.is_given = accept("=");
    if (!value.is_given || accept("NULL")) continue;
    accept("DATE");
    value.text = atom("a constant");
  } while (accept(","));
  expect(")");
  return spec;
}

}  // namespace tarn::sql
