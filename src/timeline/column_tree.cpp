#include "timeline/column_tree.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::timeline {
namespace {

using Id = arrow::Type;
using Json = nlohmann::ordered_json;

void grow(ColumnNode& node, const ColumnId* known, int& next_id) {
  const arrow::DataType& type = *node.field->type();
  const bool is_map = type.id() == Id::MAP;
  std::vector<const ColumnId*> matches;
  for (const auto& field : is_map ? arrow::FieldVector{type.field(0)->type()->field(1)} : type.fields()) {
    const ColumnId* match =
        known == nullptr ? nullptr : known->child_named(type.id() == Id::STRUCT ? field->name() : "");
    ColumnNode& child = node.children.emplace_back(ColumnNode{field});
    if (is_map) child.key_id = match != nullptr ? match->key_id : next_id++;
    child.id = match != nullptr ? match->id : next_id++;
    matches.push_back(match);
  }
  for (std::size_t i = 0; i < matches.size(); ++i) grow(node.children[i], matches[i], next_id);
}

std::string leaf_name(const arrow::DataType& type) {
  switch (type.id()) {
    case Id::BOOL:
      return "boolean";
    case Id::INT32:
      return "int";
    case Id::INT64:
      return "long";
    case Id::FLOAT:
      return "float";
    case Id::DOUBLE:
      return "double";
    case Id::STRING:
      return "string";
    case Id::BINARY:
      return "binary";
    case Id::DATE32:
      return "date";
    case Id::DECIMAL128: {
      const auto& number = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal_fixed({}, {})[{}]", number.precision(), number.scale(),
                         arrow::DecimalType::DecimalSize(number.precision()));
    }
    case Id::TIMESTAMP: {
      const auto& time = static_cast<const arrow::TimestampType&>(type);
      const bool in_millis = time.unit() == arrow::TimeUnit::MILLI;
      if (time.timezone().empty()) return in_millis ? "local-timestamp-millis" : "local-timestamp-micros";
      return in_millis ? "timestamp-millis" : "timestamp";
    }
    default:
      fail(ErrorKind::Unsupported, "a schema history cannot hold the type {}", type.ToString());
  }
}

Json type_json(const ColumnNode& node) {
  const Id::type kind = node.field->type()->id();
  if (kind == Id::LIST) {
    const ColumnNode& item = node.children[0];
    return {{"type", "array"},
            {"element_id", item.id},
            {"element", type_json(item)},
            {"element_optional", item.field->nullable()}};
  }
  if (kind == Id::MAP) {
    const ColumnNode& item = node.children[0];
    return {{"type", "map"},       {"key_id", item.key_id},    {"key", "string"},
            {"value_id", item.id}, {"value", type_json(item)}, {"value_optional", item.field->nullable()}};
  }
  if (kind != Id::STRUCT) return leaf_name(*node.field->type());
  Json fields = Json::array();
  for (const ColumnNode& child : node.children) {
    fields.push_back({{"id", child.id},
                      {"name", child.field->name()},
                      {"optional", child.field->nullable()},
                      {"type", type_json(child)}});
    if (const std::string comment = format::avro::comment_of(*child.field); !comment.empty())
      fields.back()["doc"] = comment;
  }
  return {{"type", "record"}, {"fields", fields}};
}

}  // namespace

std::shared_ptr<arrow::Field> ColumnNode::to_field() const {
  arrow::FieldVector fields;
  for (const ColumnNode& child : children) fields.push_back(child.to_field());
  switch (field->type()->id()) {
    case Id::STRUCT:
      return field->WithType(arrow::struct_(fields));
    case Id::LIST:
      return field->WithType(arrow::list(fields[0]));
    case Id::MAP:
      return field->WithType(arrow::map(arrow::utf8(), fields[0]));
    default:
      return field;
  }
}

ColumnTree::ColumnTree(const arrow::Schema& full, const ColumnId* known)
    : root{arrow::field("", arrow::struct_(full.fields()))}, next_id(known != nullptr ? known->id + 1 : 0) {
  grow(root, known, next_id);
}

ColumnNode ColumnTree::new_column(const std::shared_ptr<arrow::Field>& field) {
  ColumnNode node{field, next_id++};
  grow(node, nullptr, next_id);
  return node;
}

std::string ColumnTree::to_json(const std::string& version) const {
  Json schema = {{"max_column_id", next_id - 1}, {"version_id", std::stoll(version)}};
  schema.update(type_json(root));
  return schema.dump();
}

}  // namespace tarn::timeline
