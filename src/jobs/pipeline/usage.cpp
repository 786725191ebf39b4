#include "jobs/pipeline/usage.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "catalog/definitions.h"
#include "sql/statements/parser.h"

namespace tarn::jobs {
namespace {

using catalog::Object;
using sql::Token;
using Kind = Usage::Kind;

bool ends_from(const Token& token) {
  return is_any(token, {"WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "QUALIFY", "WINDOW", "UNION", "EXCEPT",
                        "INTERSECT", "SELECT", "SET", "RETURNING"});
}

// Nothing for a table of an attached database.
std::optional<Object> object_of(std::vector<std::string> parts, const std::string& database) {
  if (parts.size() > 1 && equals_ignoring_case(parts[0], "tarn")) parts.erase(parts.begin());
  if (parts.size() > 2) return std::nullopt;
  return Object(parts.size() == 2 ? parts[0] : database, parts.back());
}

class Scanner {
 public:
  Scanner(std::string_view statement, std::string database)
      : statement_(statement), database_(std::move(database)), tokens_(sql::tokenize(statement)) {}

  std::vector<Mention> reads() {
    for (std::size_t i = 0; i < tokens_.size(); ++i) step(i);
    return std::move(found_);
  }

 private:
  // What lies between a pair of parentheses or brackets.
  struct Scope {
    bool is_query = false;  // FROM has other uses, as in extract(year FROM day).
    bool is_in_from = false;
    bool wants_table = false;
    std::set<std::string> named;  // By WITH.
    std::string defining;         // The name that these parentheses define, which means a table within them.
  };

  bool sees(std::size_t i, const char* word) const { return i < tokens_.size() && tokens_[i].is(word); }

  void step(std::size_t& i) {
    const Token& token = tokens_[i];
    Scope& scope = scopes_.back();
    const bool wanted = std::exchange(scope.wants_table, false);
    if (is_any(token, {"(", "[", "{"})) {
      scopes_.push_back({.is_in_from = wanted, .wants_table = wanted, .defining = name_defined_at(i)});
    } else if (is_any(token, {")", "]", "}"}) && scopes_.size() > 1) {
      const std::string defined = scope.defining;
      scopes_.pop_back();
      scopes_.back().named.insert(defined);
    } else if (is_any(token, {"SELECT", "UPDATE", "DELETE", "MERGE", "WITH", "VALUES"})) {
      scope.is_query = true;
      scope.is_in_from = false;
      is_recursive_ = is_recursive_ || sees(i + 1, "RECURSIVE");
    } else if (token.is("FROM")) {
      const bool starts = i == 0 || tokens_[i - 1].is("(") || tokens_[i - 1].is("AS") || scopes_.size() == 1;
      const bool compares = i > 1 && tokens_[i - 1].is("DISTINCT") && is_any(tokens_[i - 2], {"IS", "NOT"});
      if ((scope.is_query || starts) && !compares) scope.is_in_from = scope.wants_table = scope.is_query = true;
    } else if (is_any(token, {"JOIN", "REFERENCES", "PIVOT", "UNPIVOT", "SUMMARIZE"}) ||
               (token.is("USING") && scope.is_query && !scope.is_in_from)) {
      scope.is_in_from = scope.wants_table = true;
    } else if (token.is(",") || (token.is("USING") && !sees(i + 1, "(") && !sees(i + 1, "SAMPLE"))) {
      scope.wants_table = scope.is_in_from;
    } else if (ends_from(token) || (token.is("WHEN") && (sees(i + 1, "MATCHED") || sees(i + 2, "MATCHED")))) {
      scope.is_in_from = false;
    } else if (wanted && sees(i + 1, ":")) {  // An alias that comes first.
      scope.wants_table = true;
      ++i;
    } else if (token.is_name()) {
      take_name(i, wanted);
    }
  }

  // `name AS (` or `name (columns) AS [NOT] MATERIALIZED (`.
  std::string name_defined_at(std::size_t open) {
    std::size_t i = open;
    while (i > 0 && is_any(tokens_[i - 1], {"MATERIALIZED", "NOT"})) --i;
    if (i < 3 || !tokens_[i - 1].is("AS")) return "";
    i -= 2;
    if (tokens_[i].is(")")) {
      while (i > 1 && !tokens_[i].is("(")) --i;
      --i;
    }
    if (i == 0 || !is_any(tokens_[i - 1], {"WITH", "RECURSIVE", ","})) return "";
    const std::string name = lower(tokens_[i].value());
    if (is_recursive_) scopes_.back().named.insert(name);
    return name;
  }

  void take_name(std::size_t& i, bool is_table) {
    const auto offset_of = [&](const char* place) { return static_cast<std::size_t>(place - statement_.begin()); };
    const std::size_t start = offset_of(tokens_[i].text.begin());
    if (is_any(tokens_[i],
               {"hudi_query", "hudi_table_changes", "tarn_changes", "hudi_query_timeline", "query_table"}) &&
        sees(i + 1, "(") && i + 2 < tokens_.size() && tokens_[i + 2].kind == sql::TokenKind::String) {
      const Token& argument = tokens_[i + 2];
      if (const auto table = object_of(split(argument.value(), '.'), database_))
        found_.push_back({*table, offset_of(argument.text.begin()), argument.text.size(), true, true});
      return;
    }
    std::vector<std::string> parts = {tokens_[i].value()};
    for (; sees(i + 1, ".") && i + 2 < tokens_.size(); i += 2) parts.push_back(tokens_[i + 2].value());
    const auto is_local = [&](const Scope& scope) {
      return parts.size() == 1 && scope.named.contains(lower(parts[0]));
    };
    const bool is_call =
        sees(i + 1, "(") && !(i >= (2 * parts.size()) - 1 && sees(i + 1 - (2 * parts.size()), "REFERENCES"));
    const auto table = object_of(parts, database_);
    if (!is_table || is_call || !table || tokens_[i].is("LATERAL") || std::ranges::any_of(scopes_, is_local)) return;
    const bool has_alias =
        i + 1 < tokens_.size() && tokens_[i + 1].is_name() && !ends_from(tokens_[i + 1]) &&
        !is_any(tokens_[i + 1], {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "ON", "USING", "LATERAL",
                                 "SEMI", "ANTI", "DISTRIBUTE", "SORT", "CLUSTER"});
    found_.push_back({*table, start, offset_of(tokens_[i].text.end()) - start, has_alias});
  }

  const std::string_view statement_;
  const std::string database_;
  const std::vector<Token> tokens_;
  std::vector<Scope> scopes_{1};
  bool is_recursive_ = false;
  std::vector<Mention> found_;
};

// Takes the words before the target's name.
Kind parse_head(sql::Parser& parser, std::string& check) {
  if (parser.accept("CREATE")) {
    parser.accept("OR REPLACE");
    if (parser.accept("CHECK")) {
      check = lower(parser.name("a name for the check"));
      parser.expect("ON");
      return Kind::Check;
    }
    Kind kind = Kind::Other;
    if (parser.accept("TABLE") || parser.accept("EXTERNAL TABLE")) kind = Kind::Table;
    if (kind == Kind::Other && parser.accept("VIEW")) kind = Kind::View;
    if (kind == Kind::Other && parser.accept("MATERIALIZED VIEW")) kind = Kind::MaterializedView;
    if (kind == Kind::Other && parser.accept("INGESTION")) kind = Kind::Ingestion;
    parser.accept("IF NOT EXISTS");
    return kind;
  }
  const bool has_with = parser.sees("WITH");
  while (!parser.at_end()) {
    for (const char* head : {"MERGE INTO", "INSERT INTO", "INSERT OVERWRITE", "UPDATE", "DELETE FROM", "TRUNCATE",
                             "REFRESH MATERIALIZED VIEW"}) {
      if (!parser.accept(head)) continue;
      parser.accept("TABLE");
      return Kind::Merge;
    }
    for (const char* head : {"SELECT", "FROM", "PIVOT", "UNPIVOT"}) {
      if (parser.sees(head)) return Kind::Query;
    }
    if (!has_with) return parser.sees("(") ? Kind::Query : Kind::Other;
    parser.accept("(") ? void(parser.until_closed()) : parser.skip();
  }
  return Kind::Other;
}

}  // namespace

Usage::Usage(std::string_view statement, const std::string& database) : reads(Scanner(statement, database).reads()) {
  sql::Parser parser(statement);
  kind = parse_head(parser, check);
  if (kind == Kind::Other || kind == Kind::Query) return;
  target = object_of(parser.dotted_name("a table"), database);
  const bool inserts = sql::Parser(statement).sees("INSERT");
  while (!parser.at_end() && (creates() || inserts)) {
    if (parser.accept("AS") || parser.sees("SELECT") || parser.sees("WITH RECURSIVE") ||
        (inserts && parser.sees("WITH"))) {
      if (!parser.at_end()) query_offset = parser.peek()->text.begin() - statement.begin();
      break;
    }
    parser.accept("(") ? void(parser.until_closed()) : parser.skip();
  }
  if (kind == Kind::Table && query_offset > 0) kind = Kind::TableAs;
}

}  // namespace tarn::jobs
