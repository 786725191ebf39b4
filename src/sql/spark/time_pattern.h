// Java's date patterns, such as yyyy-MM-dd HH:mm:ss, within the bounds that Spark sets on them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/spark/calendar.h"

namespace tarn::sql::spark {

class TimePattern {
 public:
  struct Field {
    char letter = 0;  // 0 for fixed text.
    int count = 0;
    std::string text;
    int reserved = 0;  // Digits to leave for the numbers that follow with nothing between.
  };

  TimePattern() = default;
  explicit TimePattern(std::string_view text);  // Throws for what is unsupported.

  const std::string& text() const { return text_; }

  std::string format(std::int64_t instant, Zone& zone) const;
  // Empty unless the whole input fits the pattern and is a real time. An offset in the input overrides the zone.
  std::optional<std::int64_t> parse(std::string_view input, Zone& zone) const;

 private:
  std::string text_;
  std::vector<Field> fields_;
  char output_only_ = 0;  // A letter in it that cannot be parsed.
};

}  // namespace tarn::sql::spark
