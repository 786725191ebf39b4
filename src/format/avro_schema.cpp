#include "format/avro_schema.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::format::avro {
namespace {

using Json = nlohmann::json;

class Parser {
 public:
  TypePtr parse(const Json& json, const std::string& space, int depth) {
    // A level of columns is a union and a type, and the table's own record comes on top.
    if (depth > (2 * kMaxNesting) + 2) fail(ErrorKind::Unsupported, "types nest more than {} deep", kMaxNesting);
    if (json.is_string()) return by_name(json.get<std::string>(), space);
    auto type = std::make_shared<Type>();
    if (json.is_array()) {
      type->kind = Kind::Union;
      for (const auto& branch : json) type->children.push_back(parse(branch, space, depth + 1));
      return type;
    }
    if (!json.at("type").is_string()) return parse(json.at("type"), space, depth + 1);
    const auto name = json.at("type").get<std::string>();
    if (name == "array" || name == "map") {
      type->kind = name == "array" ? Kind::Array : Kind::Map;
      type->children.push_back(parse(json.at(name == "array" ? "items" : "values"), space, depth + 1));
    } else if (name == "record" || name == "enum" || name == "fixed") {
      parse_named(json, space, depth, type);
    } else {
      *type = *by_name(name, space);
    }
    type->logical = json.value("logicalType", type->logical);
    if (type->is_decimal()) {
      type->precision = json.value("precision", type->precision);
      type->scale = json.value("scale", type->scale);
    }
    return type;
  }

 private:
  void parse_named(const Json& json, std::string space, int depth, const std::shared_ptr<Type>& type) {
    auto name = json.at("name").get<std::string>();
    if (const auto given = json.find("namespace"); given != json.end() && given->is_string()) space = *given;
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
      space = name.substr(0, dot);
      name.erase(0, dot + 1);
    }
    if (json.at("type") == "record") {
      type->kind = Kind::Record;
      for (const auto& field : json.at("fields")) {
        const auto doc = field.find("doc");
        type->fields.push_back({field.at("name"), parse(field.at("type"), space, depth + 1),
                                doc != field.end() && doc->is_string() ? *doc : ""});
      }
    } else if (json.at("type") == "enum") {
      type->kind = Kind::Enum;
      type->symbols = json.at("symbols");
    } else {
      type->kind = Kind::Fixed;
      type->size_bytes = json.at("size");
      if (type->size_bytes < 0) fail(ErrorKind::Corrupt, "the fixed type {} has a negative size", name);
    }
    named_[space.empty() ? name : space + "." + name] = type;
  }

  TypePtr by_name(const std::string& name, const std::string& space) const {
    static const std::map<std::string, Kind> kPrimitives = {
        {"null", Kind::Null},   {"boolean", Kind::Boolean}, {"int", Kind::Int},     {"long", Kind::Long},
        {"float", Kind::Float}, {"double", Kind::Double},   {"bytes", Kind::Bytes}, {"string", Kind::String}};
    if (const auto found = kPrimitives.find(name); found != kPrimitives.end()) {
      return std::make_shared<Type>(Type{.kind = found->second});
    }
    for (const auto& full_name : {fmt::format("{}.{}", space, name), name}) {
      if (const auto found = named_.find(full_name); found != named_.end()) return found->second;
    }
    fail(ErrorKind::Unsupported, "the Avro type '{}' is recursive or not defined", name);
  }

  std::map<std::string, TypePtr> named_;
};

std::shared_ptr<arrow::DataType> long_type(const std::string& logical) {
  const auto unit = logical.ends_with("millis") ? arrow::TimeUnit::MILLI : arrow::TimeUnit::MICRO;
  if (logical == "timestamp-millis" || logical == "timestamp-micros") return arrow::timestamp(unit, "UTC");
  if (logical == "local-timestamp-millis" || logical == "local-timestamp-micros") return arrow::timestamp(unit);
  return logical == "time-micros" ? arrow::time64(arrow::TimeUnit::MICRO) : arrow::int64();
}

std::shared_ptr<arrow::DataType> arrow_type(const Type& type) {
  if (type.is_decimal()) return unwrap(arrow::Decimal128Type::Make(type.precision, type.scale), ErrorKind::Unsupported);
  switch (type.kind) {
    case Kind::Boolean:
      return arrow::boolean();
    case Kind::Int:
      if (type.logical == "date") return arrow::date32();
      return type.logical == "time-millis" ? arrow::time32(arrow::TimeUnit::MILLI) : arrow::int32();
    case Kind::Long:
      return long_type(type.logical);
    case Kind::Float:
      return arrow::float32();
    case Kind::Double:
      return arrow::float64();
    case Kind::Bytes:
      return arrow::binary();
    case Kind::String:
    case Kind::Enum:
      return arrow::utf8();
    case Kind::Fixed:
      return arrow::fixed_size_binary(type.size_bytes);
    case Kind::Array:
      return arrow::list(to_arrow("element", *type.children[0]));
    case Kind::Map:
      return arrow::map(arrow::utf8(), to_arrow("value", *type.children[0]));
    case Kind::Record:
      if (type.logical == "variant") fail(ErrorKind::Unsupported, "VARIANT columns are not supported");
      return arrow::struct_(to_arrow(type)->fields());
    case Kind::Null:
    case Kind::Union:
      break;
  }
  return arrow::null();
}

}  // namespace

TypePtr parse_schema(std::string_view json) {
  try {
    return Parser().parse(Json::parse(json), "", 0);
  } catch (const Json::exception& error) {
    fail(ErrorKind::Corrupt, "invalid Avro schema: {}", error.what());
  }
}

Optional unpack_optional(const Type& type) {
  if (type.kind != Kind::Union) return {.value = &type};
  Optional optional;
  for (int i = 0; i < std::ssize(type.children); ++i) {
    if (type.children[i]->kind == Kind::Null) {
      optional.null_branch = i;
    } else if (optional.value == nullptr && type.children[i]->kind != Kind::Union) {
      optional.value = type.children[i].get();
      optional.value_branch = i;
    } else {
      fail(ErrorKind::Unsupported, "Avro unions of several types are not supported");
    }
  }
  if (optional.value == nullptr) fail(ErrorKind::Unsupported, "an Avro union holds no type but null");
  return optional;
}

std::shared_ptr<arrow::Field> to_arrow(const std::string& name, const Type& type) {
  try {
    const Optional optional = unpack_optional(type);
    return arrow::field(name, arrow_type(*optional.value), optional.null_branch >= 0 || type.kind == Kind::Null);
  } catch (const Error& error) {
    fail(error.kind(), "column {}: {}", name, error.what());
  }
}

std::shared_ptr<arrow::Schema> to_arrow(const Type& record) {
  if (record.kind != Kind::Record) fail(ErrorKind::Corrupt, "a table's schema must be an Avro record");
  arrow::FieldVector fields;
  for (const auto& field : record.fields) fields.push_back(with_comment(*to_arrow(field.name, *field.type), field.doc));
  return arrow::schema(std::move(fields));
}

std::string comment_of(const arrow::Field& field) {
  return field.metadata() ? field.metadata()->Get("comment").ValueOr("") : "";
}

std::shared_ptr<arrow::Field> with_comment(const arrow::Field& field, const std::string& comment) {
  return comment.empty() ? field.RemoveMetadata()
                         : field.WithMetadata(arrow::key_value_metadata({"comment"}, {comment}));
}

std::optional<std::string> with_only_fields(std::string_view json, const std::vector<int>& fields) {
  auto record = nlohmann::ordered_json::parse(json);
  auto kept = nlohmann::ordered_json::array();
  for (const int field : fields) kept.push_back(record.at("fields").at(field));
  record["fields"] = std::move(kept);
  try {
    parse_schema(record.dump());
  } catch (const Error&) {
    return std::nullopt;
  }
  return record.dump();
}

std::string with_leading_strings(std::string_view json, const std::vector<std::string>& names) {
  auto record = nlohmann::ordered_json::parse(json);
  auto fields = nlohmann::ordered_json::array();
  for (const auto& name : names) {
    fields.push_back({{"name", name}, {"type", {"null", "string"}}, {"doc", ""}, {"default", nullptr}});
  }
  for (auto& field : record.at("fields")) {
    if (std::ranges::find(names, field.at("name").get<std::string>()) == names.end()) fields.push_back(field);
  }
  record["fields"] = std::move(fields);
  return record.dump();
}

}  // namespace tarn::format::avro
