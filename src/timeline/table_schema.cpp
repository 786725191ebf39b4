#include "timeline/table_schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;

std::vector<ColumnId> children_of(const Json& type, int depth) {
  if (!type.is_object()) return {};
  if (depth > format::avro::kMaxNesting) fail(ErrorKind::Unsupported, "types nest too deep");
  if (type.contains("element")) return {{type.at("element_id"), "", children_of(type.at("element"), depth + 1)}};
  if (type.contains("value"))
    return {{type.at("value_id"), "", children_of(type.at("value"), depth + 1), type.value("key_id", -1)}};
  std::vector<ColumnId> children;
  for (const Json& field : type.at("fields")) {
    children.push_back({field.at("id"), field.at("name"), children_of(field.at("type"), depth + 1)});
  }
  return children;
}

// With `drop.partition.columns` a commit's schema lacks them or calls them strings; the create schema has their types.
void restore_partition_columns(arrow::FieldVector& fields, const TableConfig& config) {
  if (!config.flag(key::kDropPartitionColumns, false)) return;
  const std::string created_json = config.get(key::kCreateSchema);
  const auto created = created_json.empty() ? arrow::schema(arrow::FieldVector())
                                            : format::avro::to_arrow(*format::avro::parse_schema(created_json));
  for (const auto& name : config.partition_fields) {
    auto field = std::ranges::find(fields, name, &arrow::Field::name);
    if (field == fields.end()) field = fields.insert(field, arrow::field(name, arrow::utf8()));
    const auto original = created->GetFieldByName(name);
    if (original && (*field)->type()->id() == arrow::Type::STRING) *field = original->WithNullable(true);
  }
}

}  // namespace

const ColumnId* ColumnId::child_named(std::string_view wanted) const {
  const auto found = std::ranges::find(children, wanted, &ColumnId::name);
  return found == children.end() ? nullptr : &*found;
}

const ColumnId* ColumnId::child_with_id(int wanted) const {
  const auto found = std::ranges::find(children, wanted, &ColumnId::id);
  return found == children.end() ? nullptr : &*found;
}

ColumnId parse_column_ids(std::string_view internal_schema) {
  const Json schema = Json::parse(internal_schema);
  return {schema.value("max_column_id", -1), "", children_of(schema, 0)};
}

std::map<std::string, ColumnId> parse_schema_history(std::string_view text) {
  std::map<std::string, ColumnId> history;
  const Json file = Json::parse(text);
  for (const Json& schema : file.at("schemas")) {
    history.try_emplace(std::to_string(schema.at("version_id").get<std::int64_t>()),
                        ColumnId{.children = children_of(schema, 0)});
  }
  return history;
}

TableSchema::TableSchema(std::string avro_json, const TableConfig& config) : json(std::move(avro_json)) {
  format::avro::parse_schema(json);
  file_json = format::avro::with_leading_strings(json, {kMetaColumns.begin(), kMetaColumns.end()});
  file_type = format::avro::parse_schema(file_json);
  arrow::FieldVector fields = format::avro::to_arrow(*file_type)->fields();
  restore_partition_columns(fields, config);
  data = arrow::schema(arrow::FieldVector(fields.begin() + kMetaColumnCount, fields.end()));
  full = arrow::schema(std::move(fields));
  fingerprint = std::to_string(std::hash<std::string>()(json));
}

void TableSchema::set_ids(std::string internal_schema) {
  ids_json = std::move(internal_schema);
  ids = parse_column_ids(ids_json);
  fingerprint += std::to_string(std::hash<std::string>()(ids_json));
}

const ColumnId* TableSchema::ids_at(const std::string& instant) const {
  if (history.empty()) return nullptr;
  // A file from before the history began has the names of its first entry.
  const auto after = history.upper_bound(instant);
  return &(after == history.begin() ? after : std::prev(after))->second;
}

}  // namespace tarn::timeline
