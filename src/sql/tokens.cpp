#include "sql/tokens.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "tarn/connection.h"

namespace tarn {
namespace sql {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0; }

template <class Wanted>
std::size_t run_end(std::string_view text, std::size_t start, const Wanted& wanted) {
  return std::find_if_not(text.begin() + start, text.end(), wanted) - text.begin();
}

// The next three give the length of what starts `text`, or kNone if it never ends.
std::size_t quoted_length(std::string_view text, std::size_t open, bool backslash_escapes) {
  for (std::size_t i = open + 1; i < text.size(); ++i) {
    const bool is_doubled = text[i] == text[open] && i + 1 < text.size() && text[i + 1] == text[open];
    if (is_doubled || (backslash_escapes && text[i] == '\\')) {
      ++i;
    } else if (text[i] == text[open]) {
      return i + 1;
    }
  }
  return kNone;
}

std::size_t comment_length(std::string_view text) {
  int depth = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    if (++i; depth == 0) return i + 1;
  }
  return kNone;
}

std::size_t dollar_quoted_length(std::string_view text, std::string_view tag) {
  const std::size_t close = text.find(tag, tag.size());
  return close == kNone ? kNone : close + tag.size();
}

std::size_t number_length(std::string_view text) {
  const std::size_t end = run_end(text, 0, [](char c) { return is_digit(c) || c == '.'; });
  if (end + 1 >= text.size() || (text[end] != 'e' && text[end] != 'E')) return end;
  const std::size_t exponent = end + (text[end + 1] == '+' || text[end + 1] == '-' ? 2 : 1);
  return exponent < text.size() && is_digit(text[exponent]) ? run_end(text, exponent, is_digit) : end;
}

std::pair<TokenKind, std::size_t> next_token(std::string_view text) {
  const char first = text[0];
  if (first == '\'') return {TokenKind::String, quoted_length(text, 0, false)};
  if (text.starts_with("e'") || text.starts_with("E'")) return {TokenKind::String, quoted_length(text, 1, true)};
  if (first == '"' || first == '`') return {TokenKind::QuotedName, quoted_length(text, 0, false)};
  if (is_letter(first))
    return {TokenKind::Word, run_end(text, 0, [](char c) { return is_letter(c) || is_digit(c) || c == '$'; })};
  if (is_digit(first)) return {TokenKind::Number, number_length(text)};
  if (first == '$' && text.size() > 1 && !is_digit(text[1])) {
    const std::size_t end = run_end(text, 1, [](char c) { return is_letter(c) || is_digit(c); });
    if (end < text.size() && text[end] == '$')
      return {TokenKind::String, dollar_quoted_length(text, text.substr(0, end + 1))};
  }
  return {TokenKind::Symbol, text.starts_with("=>") ? 2 : 1};
}

std::string quote(std::string_view text, char mark) {
  std::string out(1, mark);
  for (const char c : text) out.append(c == mark ? 2 : 1, c);
  return out + mark;
}

}  // namespace

bool Token::is(std::string_view spelling) const {
  return (kind == TokenKind::Word || kind == TokenKind::Symbol) && equals_ignoring_case(text, spelling);
}

bool is_any(const Token& token, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(spellings, [&](std::string_view spelling) { return token.is(spelling); });
}

std::string Token::value() const {
  if (kind != TokenKind::String && kind != TokenKind::QuotedName) return std::string(text);
  const std::size_t open = text[0] == '$' ? text.find('$', 1) + 1 : text.find(text.back()) + 1;
  if (text[0] == '$') return std::string(text.substr(open, text.size() - (2 * open)));
  std::string out;
  for (std::size_t i = open; i + 1 < text.size(); ++i) {
    if (text[i] == text.back() || (open == 2 && text[i] == '\\')) ++i;
    out += text[i];
  }
  return out;
}

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  while (!sql.empty()) {
    std::size_t length = 1;
    if (sql.starts_with("--")) {
      length = std::min(sql.find('\n'), sql.size());
    } else if (sql.starts_with("/*")) {
      length = comment_length(sql);
    } else if (std::string_view(" \t\r\n\f").find(sql[0]) == kNone) {
      const auto [kind, token_length] = next_token(sql);
      length = token_length;
      if (length != kNone) tokens.push_back({kind, sql.substr(0, length)});
    }
    if (length == kNone) tokens.push_back({TokenKind::Unclosed, sql});
    sql.remove_prefix(std::min(length, sql.size()));
  }
  return tokens;
}

std::string quote_name(std::string_view name) { return quote(name, '"'); }
std::string quote_string(std::string_view text) { return quote(text, '\''); }

}  // namespace sql

std::vector<Statement> split_statements(std::string_view script) {
  std::vector<Statement> statements;
  const char* counted = script.data();
  const char* start = nullptr;
  const char* end = nullptr;
  std::size_t line = 1;
  const auto finish = [&](bool terminated) {
    if (start == nullptr) return;
    line += std::count(counted, start, '\n');
    statements.push_back({{start, end}, line, terminated});
    counted = std::exchange(start, nullptr);
  };
  for (const sql::Token& token : sql::tokenize(script)) {
    if (token.is(";")) {
      finish(true);
    } else {
      if (start == nullptr) start = token.text.begin();
      end = token.text.end();
    }
  }
  finish(false);
  return statements;
}

}  // namespace tarn
