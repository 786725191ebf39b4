#include "sql/postgres/dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "sql/postgres/definitions.h"
#include "sql/tokens.h"

namespace tarn::sql {
namespace {

using Tokens = std::span<const Token>;

bool starts(Tokens tokens, std::string_view words) {
  const std::vector<std::string> wanted = split(words, ' ');
  return tokens.size() >= wanted.size() &&
         std::ranges::equal(wanted, tokens.first(wanted.size()),
                            [](const std::string& word, const Token& token) { return word == "_" || token.is(word); });
}

bool names_catalog(Tokens tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_any(tokens[i], {"pg_catalog", "regclass", "regtype", "to_regtype", "pg_get_keywords"})) return true;
    if (i > 0 && is_any(tokens[i - 1], {"from", "join"}) && postgres_views().contains(lower(tokens[i].text)))
      return true;
  }
  return false;
}

bool asks_setting(Tokens tokens) { return starts(tokens, "version ( )") || starts(tokens, "current_setting ("); }

// psql asks each table for these, which a lake never has, in queries that only PostgreSQL can run.
std::optional<std::string> query_of_nothing(Tokens tokens) {
  if (!starts(tokens, "select")) return std::nullopt;
  std::string nulls = "NULL";
  int depth = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    depth += is_any(tokens[i], {"(", "["}) ? 1 : (is_any(tokens[i], {")", "]"}) ? -1 : 0);
    if (depth == 0 && tokens[i].is(",")) nulls += ", NULL";
    if (depth > 0 || !starts(tokens.subspan(i), "from pg_catalog . _")) continue;
    const bool is_empty =
        is_any(tokens[i + 3], {"pg_policy", "pg_statistic_ext", "pg_publication", "pg_trigger", "pg_rewrite"});
    return is_empty ? std::optional(fmt::format("SELECT {} WHERE false", nulls)) : std::nullopt;
  }
  return std::nullopt;
}

class Rewriter {
 public:
  Rewriter(Tokens tokens, const Properties& settings) : rest_(tokens), settings_(settings) {}

  // The rest of a user's own statement must keep its meaning.
  std::string run(bool is_catalogs) {
    while (!rest_.empty()) {
      if (is_catalogs ? !mend() : !asks_setting(rest_) || !mend_call()) copy_token();
    }
    std::string text;
    for (const Piece& piece : pieces_) text += (piece.touches_previous ? "" : " ") + piece.text;
    return text;
  }

 private:
  struct Piece {
    std::string text;
    bool touches_previous = false;
    TokenKind kind = TokenKind::Symbol;
  };

  bool accept(std::string_view words) {
    if (!starts(rest_, words)) return false;
    rest_ = rest_.subspan(std::ranges::count(words, ' ') + 1);
    return true;
  }

  void add(std::string text, TokenKind kind = TokenKind::Symbol) {
    pieces_.push_back({std::move(text), false, kind});
    copied_to_ = nullptr;
  }

  // Where the operand that ends the output begins: a name, literal, parameter, call or parenthesis.
  std::size_t operand_start() const {
    std::size_t at = pieces_.size() - 1;
    for (int depth = pieces_[at].text == ")" ? 1 : 0; depth > 0 && at > 0;) {
      --at;
      depth += pieces_[at].text == ")" ? 1 : (pieces_[at].text == "(" ? -1 : 0);
    }
    const bool is_call =
        pieces_[at].text == "(" && at > 0 && pieces_[at - 1].kind == TokenKind::Word && pieces_[at].touches_previous;
    if (is_call || (at > 0 && pieces_[at - 1].text == "$")) --at;
    while (at > 1 && pieces_[at - 1].text == ".") at -= 2;
    return at;
  }

  bool is_text(std::size_t start) const {
    return pieces_[start].kind == TokenKind::String || pieces_[start].text == "$";
  }

  // Such a value is both a number and a name. Text is taken to want the number, and anything else the name.
  void cast_to_object(const std::string& kind) {
    const std::size_t start = operand_start();
    const std::string function = is_text(start) ? "to_" + kind : fmt::format("pg_{}_name", kind.substr(3));
    pieces_[start].touches_previous = false;
    pieces_.insert(pieces_.begin() + static_cast<std::ptrdiff_t>(start),
                   {{function, false, TokenKind::Word}, {"(", true}});
    add(")");
  }

  bool mend_cast() {
    const bool is_postfix = starts(rest_, ": : _");
    if (pieces_.empty() || (!is_postfix && !starts(rest_, "as _ )"))) return false;
    const std::size_t at = is_postfix ? (starts(rest_, ": : pg_catalog . _") ? 4 : 2) : 1;
    const std::string type = lower(rest_[at].value());
    const bool is_object = type == "regclass" || type == "regtype" || type == "regnamespace";
    const bool is_number = type == "oid";
    if (!is_object && !is_number && !(is_postfix && (type == "name" || type == "char" || type == "regproc")))
      return false;
    rest_ = rest_.subspan(at + 1);
    const bool is_literal = is_text(operand_start());
    if (is_object && (is_postfix || is_literal)) cast_to_object(type);
    if (is_postfix && is_object) return true;
    add(fmt::format("{} {}", is_postfix ? "::" : "AS", is_number || (is_object && is_literal) ? "BIGINT" : "VARCHAR"));
    return true;
  }

  // PostgreSQL's `~` finds its pattern anywhere, as RLIKE does.
  bool mend_operator() {
    const bool is_named = accept("operator ( pg_catalog .");
    if (!is_named && !starts(rest_, "~") && !starts(rest_, "! ~")) return false;
    std::string name;
    for (; !rest_.empty() && (is_named ? !rest_[0].is(")") : is_any(rest_[0], {"!", "~", "*"}));
         rest_ = rest_.subspan(1))
      name += rest_[0].text;
    if (is_named) accept(")");
    add(name == "~" ? "=~" : (name == "!~" ? "!=~" : name));
    return true;
  }

  bool mend_call() {
    const bool asks_version = starts(rest_, "version ( )");
    if (asks_version || starts(rest_, "current_setting ( _ )")) {
      const auto setting = settings_.find(asks_version ? "version" : lower(rest_[2].value()));
      if (setting == settings_.end()) return false;
      const std::string name(rest_[0].text);
      rest_ = rest_.subspan(asks_version ? 3 : 4);
      add(quote_string(setting->second) + (rest_.empty() && pieces_.size() == 1 ? " AS " + name : ""));
    } else if (starts(rest_, "current_setting ( $") && accept("current_setting")) {
      add("pg_setting", TokenKind::Word);
    } else if (accept("pg_get_keywords ( )")) {
      add("(SELECT keyword_name AS word FROM duckdb_keywords())");
    } else if (accept("json_build_object")) {
      add("json_object", TokenKind::Word);
    } else {
      return false;
    }
    return true;
  }

  bool mend_array() {
    const std::string text = rest_[0].kind == TokenKind::String ? rest_[0].value() : "";
    if (!text.starts_with('{') || !text.ends_with('}') ||
        (!starts(rest_, "_ : : _ [") && !starts(rest_, "_ : : pg_catalog . _ [")))
      return false;
    rest_ = rest_.subspan(1);
    add(quote_string("[" + text.substr(1, text.size() - 2) + "]"), TokenKind::String);
    return true;
  }

  bool mend() {
    if (mend_operator() || accept("collate pg_catalog . _") || accept("collate _") || accept("pg_catalog ."))
      return true;
    if (starts(rest_, "information_schema . _pg_expandarray")) rest_ = rest_.subspan(2);
    return mend_cast() || mend_call() || mend_array();
  }

  void copy_token() {
    const Token& token = rest_[0];
    pieces_.push_back({std::string(token.text), token.text.begin() == copied_to_, token.kind});
    copied_to_ = token.text.end();
    rest_ = rest_.subspan(1);
  }

  Tokens rest_;
  const Properties& settings_;
  std::vector<Piece> pieces_;
  const char* copied_to_ = nullptr;
};

}  // namespace

std::string from_postgres_dialect(std::string_view statement, const Properties& settings) {
  const std::vector<Token> tokens = tokenize(statement);
  if (names_catalog(tokens)) return query_of_nothing(tokens).value_or(Rewriter(tokens, settings).run(true));
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (asks_setting(Tokens(tokens).subspan(i))) return Rewriter(tokens, settings).run(false);
  }
  return std::string(statement);
}

}  // namespace tarn::sql
