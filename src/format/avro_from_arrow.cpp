// Spells Arrow columns as an Avro schema, with the record and namespace names that Spark's converter gives.
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <utf8proc.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "format/avro_schema.h"

namespace tarn::format::avro {
namespace {

using Json = nlohmann::ordered_json;

// Java's Avro checks each UTF-16 unit with Character.isLetter and isLetterOrDigit.
bool is_legal_name(std::string_view name) {
  bool first = true;
  while (!name.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &code);
    if (size <= 0 || code > 0xFFFF) return false;
    const auto category = utf8proc_category(code);
    const bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
    if (!letter && code != '_' && (first || category != UTF8PROC_CATEGORY_ND)) return false;
    name.remove_prefix(size);
    first = false;
  }
  return !first;
}

struct Place {
  std::string name;
  std::string space;
  int depth = 0;

  std::string full_name() const { return space.empty() ? name : space + "." + name; }
};

Json logical(const char* type, const std::string& name) { return {{"type", type}, {"logicalType", name}}; }

Json fixed(const Place& place, int size_bytes) {
  return {{"type", "fixed"}, {"name", "fixed"}, {"namespace", place.full_name()}, {"size", size_bytes}};
}

Json decimal(const Place& place, int precision, int scale) {
  if (precision > 38 || scale < 0 || scale > precision) {
    fail(ErrorKind::Invalid, "column {}: DECIMAL({},{}) is outside what a table can store (38 digits)", place.name,
         precision, scale);
  }
  Json json = fixed(place, arrow::DecimalType::DecimalSize(precision));
  json.update({{"logicalType", "decimal"}, {"precision", precision}, {"scale", scale}});
  return json;
}

Json field_type(const arrow::Field& field, const Place& place);

Json record(const arrow::FieldVector& fields, const Place& place) {
  if (fields.empty()) fail(ErrorKind::Invalid, "{} has no columns", place.name);
  Json list = Json::array();
  std::set<std::string> seen;
  for (const auto& field : fields) {
    if (!is_legal_name(field->name())) {
      fail(ErrorKind::Invalid, "'{}' cannot name a column: use letters, digits and _, and no digit first",
           field->name());
    }
    if (!seen.insert(lower(field->name())).second) {
      fail(ErrorKind::Invalid, "two columns are named {} (case does not count)", field->name());
    }
    const Place inner{field->name(), place.full_name(), place.depth};
    list.push_back({{"name", field->name()}, {"type", field_type(*field, inner)}});
    if (const std::string comment = comment_of(*field); !comment.empty()) list.back()["doc"] = comment;
    if (field->nullable()) list.back()["default"] = nullptr;
  }
  return {{"type", "record"}, {"name", place.name}, {"namespace", place.space}, {"fields", list}};
}

Json value_type(const arrow::DataType& type, const Place& place) {
  using Id = arrow::Type;
  if (arrow::is_nested(type.id()) && place.depth >= kMaxNesting) {
    fail(ErrorKind::Invalid, "column {}: types nest more than {} deep", place.name, kMaxNesting);
  }
  const Place inner{place.name, place.space, place.depth + 1};
  if (arrow::is_decimal(type.id())) {
    const auto& number = static_cast<const arrow::DecimalType&>(type);
    return decimal(place, number.precision(), number.scale());
  }
  switch (type.id()) {
    case Id::BOOL:
      return "boolean";
    case Id::INT8:
    case Id::INT16:
    case Id::INT32:
    case Id::UINT8:
    case Id::UINT16:
      return "int";
    case Id::INT64:
    case Id::UINT32:
      return "long";
    case Id::UINT64:
      return decimal(place, 20, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return "float";
    case Id::DOUBLE:
      return "double";
    case Id::NA:
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW:
      return "string";
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY:  // Spark has no such type, and would change the column on its first write.
      return "bytes";
    case Id::DATE32:
    case Id::DATE64:
      return logical("int", "date");
    case Id::TIME32:
    case Id::TIME64:
      fail(ErrorKind::Invalid, "column {}: Spark cannot read a time of day; cast it to a string or a timestamp",
           place.name);
    case Id::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      return logical("long", fmt::format("{}timestamp-{}", time.timezone().empty() ? "local-" : "",
                                         time.unit() == arrow::TimeUnit::MILLI ? "millis" : "micros"));
    }
    case Id::DICTIONARY:
      return value_type(*static_cast<const arrow::DictionaryType&>(type).value_type(), place);
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
      return {{"type", "array"}, {"items", field_type(*type.field(0), inner)}};
    case Id::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      if (value_type(*map.key_type(), inner) != "string") {
        fail(ErrorKind::Invalid, "column {}: a map's keys must be strings", place.name);
      }
      return {{"type", "map"}, {"values", field_type(*map.item_field(), inner)}};
    }
    case Id::STRUCT:
      return record(type.fields(), inner);
    default:
      fail(ErrorKind::Invalid, "column {}: a table cannot store the type {}", place.name, type.ToString());
  }
}

Json field_type(const arrow::Field& field, const Place& place) {
  Json value = value_type(*field.type(), place);
  return field.nullable() ? Json::array({"null", value}) : value;
}

bool encodes_alike(const Type& a, const Type& b) {
  const Type& left = *unpack_optional(a).value;
  const Type& right = *unpack_optional(b).value;
  const auto pointees = [](const TypePtr& x, const TypePtr& y) { return encodes_alike(*x, *y); };
  return left.kind == right.kind && left.size_bytes == right.size_bytes &&
         std::ranges::equal(left.children, right.children, pointees) &&
         std::ranges::equal(left.fields, right.fields, pointees, &Field::type, &Field::type);
}

}  // namespace

std::string schema_for_table(const arrow::Schema& columns, std::string_view table_name) {
  // As HoodieAvroUtils.sanitizeName does.
  std::string name;
  for (const char c : table_name) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    if (letter || (c >= '0' && c <= '9' && !name.empty())) {
      name += c;
    } else if (starts_character(c)) {
      name += "__";
    }
  }
  return record(columns.fields(), {name + "_record", "hoodie." + name}).dump();
}

std::string schema_named_like(const arrow::Schema& columns, std::string_view json) {
  const Json old = Json::parse(json);
  return record(columns.fields(), {old.at("name"), old.value("namespace", "")}).dump();
}

bool is_spelt_as_by_spark(std::string_view json) {
  const TypePtr stored = parse_schema(json);
  return encodes_alike(*stored, *parse_schema(schema_named_like(*to_arrow(*stored), json)));
}

std::shared_ptr<arrow::Field> as_stored(const arrow::Field& field) {
  return to_arrow(*parse_schema(schema_for_table(arrow::Schema({field.Copy()}), "t")))->field(0);
}

}  // namespace tarn::format::avro
