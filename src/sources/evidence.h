// What the values of a text column show about its type and notation. The type it gives holds every value seen.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sources/convert.h"
#include "sources/json_parser.h"
#include "sources/reader.h"

namespace tarn::sources {

struct ColumnEvidence;

class Evidence {
 public:
  void see_column(const Rows& rows, int column, const std::optional<std::string>& null_text);

  // `other` comes later in the input.
  void merge(const Evidence& other);

  // Fills in what this column leaves open from `fallback`.
  Notation notation(const Notation& fallback = {}) const;

  // Decides the numbers that can be read in two ways. Call once a file has been seen whole.
  void settle(const Notation& notation, bool decimal_commas);

  // Null if all values are. Without `local_dates`, dates such as 01/02/2024 are text.
  TypePtr type(bool local_dates) const;

  bool has_text() const;
  bool is_whole() const;  // If it has numbers.
  bool has_decimal_commas() const;

  // The first of the few values that keep a column of numbers or dates as text; empty if that is not so.
  std::string odd_value() const;

 private:
  void see(std::uint32_t kinds, std::string_view text, std::int64_t line);
  void see_json(std::string_view value, std::int64_t line, JsonParser& parser, int depth);
  TypePtr struct_type() const;

  std::uint32_t kinds_ = 0;
  std::int64_t typed_count_ = 0;
  std::int64_t text_count_ = 0;
  std::string first_text_;
  std::vector<ColumnEvidence> fields_;
  std::vector<Evidence> element_;  // One at most.
};

struct ColumnEvidence {
  std::string name;
  Evidence evidence;
};

// Adds the column if none has a matching name.
Evidence& evidence_for(std::vector<ColumnEvidence>& columns, const std::string& name);

}  // namespace tarn::sources
