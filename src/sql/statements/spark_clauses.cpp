#include "sql/statements/spark_clauses.h"

#include "base/text.h"

namespace tarn::sql {
namespace {

class Mender {
 public:
  explicit Mender(std::string_view statement) : statement_(statement), parser_(statement), copied_(statement.begin()) {}

  std::pair<std::string, SparkClauses> run() {
    int depth = 0;
    bool assigns = false;
    while (!parser_.at_end()) {
      const Token& token = *parser_.peek();
      parser_.skip();
      depth += token.is("(") || token.is("[") || token.is("{") ? 1 : 0;
      depth -= token.is(")") || token.is("]") || token.is("}") ? 1 : 0;
      if (depth != 0) continue;
      if (token.is("INSERT")) insert();
      assigns = assigns || (token.is("UPDATE") && !parser_.sees(","));
      if (assigns && (token.is("SET") || token.is(",")) && sees_dotted_name("=")) join_name();
    }
    return {out_.append(copied_, statement_.end()), clauses_};
  }

 private:
  const char* place() const { return parser_.at_end() ? statement_.end() : parser_.peek()->text.begin(); }

  // Replaces what was taken since `start`. Lines keep their numbers, for errors.
  void replace(const char* start, const std::string& text) {
    out_.append(copied_, start).append(text).append(" ");
    for (copied_ = start; copied_ < place(); ++copied_) out_.append(*copied_ == '\n' ? 1 : 0, '\n');
  }

  bool sees_dotted_name(std::string_view follower) const {
    std::size_t ahead = 0;
    const auto is = [&](std::size_t at, std::string_view symbol) {
      return parser_.peek(at) != nullptr && parser_.peek(at)->is(symbol);
    };
    while (is(ahead + 1, ".") && parser_.peek(ahead)->is_name()) ahead += 2;
    return ahead > 0 && is(ahead + 1, follower);
  }

  void join_name() {
    const char* start = place();
    replace(start, quote_name(join(parser_.dotted_name("a column"), ".")));
  }

  void insert() {
    if (parser_.accept("(")) return merge_columns();
    const char* start = place();
    clauses_.overwrites = parser_.accept("OVERWRITE");
    if (!parser_.accept("INTO") && !clauses_.overwrites) return;
    parser_.accept("TABLE");
    replace(start, "INTO");
    parser_.table();
    start = place();
    if (!parser_.accept("PARTITION")) return;
    clauses_.partition = parser_.partition_spec();
    replace(start, "");
  }

  void merge_columns() {
    while (!parser_.at_end() && !parser_.accept(")")) {
      if (sees_dotted_name(",") || sees_dotted_name(")")) {
        join_name();
      } else {
        parser_.skip();
      }
    }
  }

  std::string_view statement_;
  Parser parser_;
  const char* copied_;
  std::string out_;
  SparkClauses clauses_;
};

}  // namespace

std::pair<std::string, SparkClauses> take_spark_clauses(std::string_view statement) { return Mender(statement).run(); }

}  // namespace tarn::sql
