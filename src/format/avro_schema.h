// Avro schemas as immutable trees, and their Arrow counterparts.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::format::avro {

inline constexpr int kMaxNesting = 32;

enum class Kind : std::uint8_t {
  Null,
  Boolean,
  Int,
  Long,
  Float,
  Double,
  Bytes,
  String,
  Record,
  Enum,
  Array,
  Map,
  Union,
  Fixed
};

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Field {
  std::string name;
  TypePtr type;
  std::string doc;
};

struct Type {
  Kind kind = Kind::Null;
  std::string logical;
  int size_bytes = 0;  // Fixed
  int precision = 0;   // Decimals
  int scale = 0;
  std::vector<Field> fields;         // Record
  std::vector<TypePtr> children;     // A union's branches, or the one item type of an array or map.
  std::vector<std::string> symbols;  // Enum

  bool is_decimal() const { return logical == "decimal" && (kind == Kind::Bytes || kind == Kind::Fixed); }
};

// Refuses recursive types.
TypePtr parse_schema(std::string_view json);

// A column's type seen through its union with null. A branch is -1 where there is none.
struct Optional {
  const Type* value = nullptr;
  int value_branch = -1;
  int null_branch = -1;
};
Optional unpack_optional(const Type& type);

// Lists name their child "element", and instants have the zone "UTC".
std::shared_ptr<arrow::Field> to_arrow(const std::string& name, const Type& type);
std::shared_ptr<arrow::Schema> to_arrow(const Type& record);

// The schema that Spark would give a table of these columns. Narrow types widen; illegal names throw Invalid.
std::string schema_for_table(const arrow::Schema& columns, std::string_view table_name);
// The same, with the record name of the schema `json`.
std::string schema_named_like(const arrow::Schema& columns, std::string_view json);
// Whether schema_named_like() would encode each of its columns as `json` does.
bool is_spelt_as_by_spark(std::string_view json);
// The field as a table would give it back.
std::shared_ptr<arrow::Field> as_stored(const arrow::Field& field);

// A column's comment is its Avro `doc`, and travels in the metadata of its Arrow field.
std::string comment_of(const arrow::Field& field);
std::shared_ptr<arrow::Field> with_comment(const arrow::Field& field, const std::string& comment);

// The record `json` with only the fields at these positions, or nothing if they use a type that another defines.
std::optional<std::string> with_only_fields(std::string_view json, const std::vector<int>& fields);

// The record `json` with optional strings of these names put first.
std::string with_leading_strings(std::string_view json, const std::vector<std::string>& names);

}  // namespace tarn::format::avro
