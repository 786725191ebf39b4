// A check's rule, as a query for what breaks it.
#pragma once

#include <string>

namespace tarn::sql::quality {

class Rule {
 public:
  // Throws Invalid unless it is one.
  explicit Rule(const std::string& text);

  // Whether each row passes or fails by itself, so that only new ones need a look.
  bool is_of_rows() const { return is_of_rows_; }
  // `rows` is for a FROM clause. `table` is the name that the rule may call them by.
  std::string failures(const std::string& rows, const std::string& table) const;

 private:
  std::string before_;
  std::string after_;  // Empty if `before_` is the whole query.
  bool is_of_rows_ = false;
};

}  // namespace tarn::sql::quality
