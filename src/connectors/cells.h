// Rows as other systems send them: cells of text, and what their columns mean.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/convert.h"

namespace tarn::connectors {

using sources::ArrayPtr;
using sources::TypePtr;

struct Cell {
  enum class Kind : std::uint8_t {
    Null,
    Text,
    Bare,       // A JSON number, boolean, object or array.
    Unchanged,  // The source left the value out, since the row had it before.
  };

  bool has_value() const { return kind == Kind::Text || kind == Kind::Bare; }

  Kind kind = Kind::Null;
  std::string_view text;
};

inline Cell text_cell(std::string_view text) { return {Cell::Kind::Text, text}; }

// How a column's cells differ from the text that a load reads.
enum class Spelling : std::uint8_t {
  Plain,
  Guess,  // JSON without a schema: the table's type decides.
  PostgresBytes,
  PostgresArray,
  PostgresMoment,
  PostgresNumber,
  MysqlMoment,
  MysqlInstant,  // In UTC, which it does not say.
  RawBytes,
  Latin1Bytes,
  Base64,
  Base64Decimal,
  ScaledDecimal,
  Days,
  Millis,
  Micros,
  Nanos,
  MillisOfDay,
  MicrosOfDay,
  NanosOfDay,
};

// What the source's comparisons with a constant are worth, beside tarn's own.
enum class Compares : std::uint8_t {
  Not,
  Loosely,  // Its = finds at least the rows that tarn's does.
  Equality,
  Fully,
  FullyAsBytes,  // Its < agrees only under the collation "C".
};

struct SourceColumn {
  std::string name;
  TypePtr type;  // Null if only the values can tell.
  Spelling spelling = Spelling::Plain;
  int scale = 0;  // The digits after the point, of a decimal or of MySQL's times.
  Compares compares = Compares::Not;
  std::string expression;     // What selects it, if not its name.
  bool is_generated = false;  // PostgreSQL's stream leaves these out.
};

struct TablePath {
  auto operator<=>(const TablePath&) const = default;
  std::string text() const { return schema.empty() ? name : schema + "." + name; }

  std::string schema;
  std::string name;
};

struct Shape {
  TablePath table;
  std::vector<SourceColumn> columns;
  std::vector<std::string> key;
};

using ShapePtr = std::shared_ptr<const Shape>;

// Owns the text of cells. A copy never moves, and is followed by bytes that simdjson may read.
class Arena {
 public:
  std::string_view copy(std::string_view text);
  std::size_t size_bytes() const { return size_bytes_; }

 private:
  std::vector<std::string> blocks_;
  std::size_t size_bytes_ = 0;
};

}  // namespace tarn::connectors
