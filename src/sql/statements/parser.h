// A cursor over a statement's tokens, for the statements that tarn reads itself. Errors point at their place.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokens.h"
#include "tarn/options.h"

namespace tarn::sql {

// Parts that were left out are empty. A name with a slash is a path.
struct TableReference {
  std::string catalog;
  std::string database;
  std::string name;
};

// One item of PARTITION (...).
struct PartitionValue {
  std::string column;
  bool is_given = false;
  std::optional<std::string> text;  // Empty for NULL.
};
using PartitionSpec = std::vector<PartitionValue>;

// The statement must outlive this.
class Parser {
 public:
  explicit Parser(std::string_view statement);

  // `words` are keywords or symbols, with spaces between. All of them are taken, or none.
  bool sees(std::string_view words) const;
  bool accept(std::string_view words);
  void expect(std::string_view words);
  bool at_end() const { return next_ == tokens_.size(); }
  void expect_end() const;
  [[noreturn]] void unexpected(std::string_view wanted) const;

  // Null past the end.
  const Token* peek(std::size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() ? &tokens_[next_ + ahead] : nullptr;
  }
  void skip() { ++next_; }
  // Takes all that is left, as typed.
  std::string rest(std::string_view wanted);

  // Takes all up to the parenthesis that closes the one just taken.
  std::vector<Token> until_closed();
  std::string name(std::string_view wanted);
  std::vector<std::string> dotted_name(std::string_view wanted);
  std::vector<std::string> names_in_parentheses();
  TableReference table();
  std::string text(std::string_view wanted);  // A string, in either kind of quotes.
  std::string atom(std::string_view wanted);  // A word, string or number.
  int number(std::string_view wanted);
  Properties properties();
  PartitionSpec partition_spec();

 private:
  std::string_view statement_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace tarn::sql
