#include "metastore/entries.h"

#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "slice/record_key.h"
#include "table/directory.h"

namespace tarn::metastore {
namespace {

namespace key = timeline::key;
using Id = arrow::Type;
using Json = nlohmann::ordered_json;

const arrow::Field& item_of(const arrow::DataType& type) {
  return type.id() == Id::MAP ? *static_cast<const arrow::MapType&>(type).item_field() : *type.field(0);
}

std::string hive_type(const arrow::DataType& type) {
  static const std::map<Id::type, const char*> kNames = {
      {Id::BOOL, "boolean"}, {Id::INT32, "int"},     {Id::INT64, "bigint"},
      {Id::FLOAT, "float"},  {Id::DOUBLE, "double"}, {Id::STRING, "string"},
      {Id::DATE32, "date"},  {Id::NA, "int"},        {Id::TIMESTAMP, "timestamp"}};
  if (const auto known = kNames.find(type.id()); known != kNames.end()) return known->second;
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type))
    return fmt::format("decimal({},{})", decimal->precision(), decimal->scale());
  if (type.id() == Id::LIST) return fmt::format("array<{}>", hive_type(*item_of(type).type()));
  if (type.id() == Id::MAP) return fmt::format("map<string,{}>", hive_type(*item_of(type).type()));
  if (type.id() != Id::STRUCT) return "binary";
  std::vector<std::string> members;
  for (const auto& field : type.fields()) members.push_back(field->name() + ":" + hive_type(*field->type()));
  return fmt::format("struct<{}>", join(members, ","));
}

Json spark_struct(const arrow::FieldVector& fields);

Json spark_type(const arrow::DataType& type) {
  if (type.id() == Id::STRUCT) return spark_struct(type.fields());
  if (type.id() == Id::LIST || type.id() == Id::MAP) {
    const arrow::Field& item = item_of(type);
    if (type.id() == Id::LIST)
      return {{"type", "array"}, {"elementType", spark_type(*item.type())}, {"containsNull", item.nullable()}};
    return {{"type", "map"},
            {"keyType", "string"},
            {"valueType", spark_type(*item.type())},
            {"valueContainsNull", item.nullable()}};
  }
  if (type.id() == Id::TIMESTAMP && static_cast<const arrow::TimestampType&>(type).timezone().empty())
    return "timestamp_ntz";
  const std::string name = hive_type(type);
  return name == "int" ? "integer" : (name == "bigint" ? "long" : name);
}

Json spark_struct(const arrow::FieldVector& fields) {
  Json members = Json::array();
  for (const auto& field : fields) {
    Json metadata = Json::object();
    if (const std::string comment = format::avro::comment_of(*field); !comment.empty()) metadata["comment"] = comment;
    members.push_back({{"name", field->name()},
                       {"type", spark_type(*field->type())},
                       {"nullable", field->nullable()},
                       {"metadata", metadata}});
  }
  return {{"type", "struct"}, {"fields", members}};
}

// Spark reads its columns from these, and not from Hive's.
Properties spark_parameters(arrow::FieldVector fields, const arrow::FieldVector& partitioning) {
  constexpr std::size_t kPartBytes = 4000;
  const std::string prefix = kSchemaPrefix;
  fields.insert(fields.end(), partitioning.begin(), partitioning.end());
  const std::string schema = spark_struct(fields).dump(-1, ' ', /*ensure_ascii=*/true);
  Properties parameters = {{"EXTERNAL", "TRUE"}, {kProviderKey, "hudi"}};
  for (std::size_t part = 0; part * kPartBytes < schema.size(); ++part) {
    parameters[fmt::format("{}part.{}", prefix, part)] = schema.substr(part * kPartBytes, kPartBytes);
    parameters[prefix + "numParts"] = std::to_string(part + 1);
  }
  for (std::size_t i = 0; i < partitioning.size(); ++i) {
    parameters[fmt::format("{}partCol.{}", prefix, i)] = partitioning[i]->name();
    parameters[prefix + "numPartCols"] = std::to_string(i + 1);
  }
  return parameters;
}

// The metastore folds names to lower case. Its comments hold 256 Latin letters, so they go to Spark's schema alone.
std::vector<Column> hive_columns(const arrow::FieldVector& fields) {
  std::vector<Column> columns;
  for (const auto& field : fields) columns.push_back({lower(field->name()), hive_type(*field->type())});
  return columns;
}

Layout formats(const timeline::TableConfig& config, bool merges) {
  if (config.has_orc_base()) {
    return {.input_format = "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
            .output_format = "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
            .serde = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"};
  }
  return {.input_format = merges ? "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"
                                 : "org.apache.hudi.hadoop.HoodieParquetInputFormat",
          .output_format = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
          .serde = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"};
}

Table named(const timeline::TableConfig& config) {
  const std::string database = config.get(key::kDatabase);
  std::vector<std::string> parts = split(lower(config.get(key::kMetastoreTable, config.get(key::kName))), '.');
  if (parts.size() == 1) parts.insert(parts.begin(), database.empty() ? table::kDefaultDatabase : lower(database));
  const auto is_legal = [](const std::string& part) {
    return !part.empty() && part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  };
  if (parts.size() != 2 || !std::ranges::all_of(parts, is_legal)) {
    fail(ErrorKind::Invalid, "a metastore cannot name a table {}: set {} to database.name, in letters, digits and _",
         join(parts, "."), key::kMetastoreTable);
  }
  return {parts[0], parts[1], "EXTERNAL_TABLE"};
}

}  // namespace

std::string location_of(const std::string& path) {
  if (storage::is_s3_path(path)) return "s3a" + path.substr(2);
  return storage::is_remote_path(path) ? path : "file:" + path;
}

std::vector<Table> entries_of(const timeline::Snapshot& snapshot) {
  const timeline::TableConfig& config = *snapshot.config;
  arrow::FieldVector fields =
      config.has_meta_fields ? snapshot.schema->full->fields() : snapshot.schema->data->fields();
  arrow::FieldVector partitioning;
  for (const std::string& name : config.partition_fields) {
    if (name.find('.') != std::string::npos)
      fail(ErrorKind::Unsupported, "a metastore cannot partition a table by the nested field {}", name);
    const auto field = snapshot.schema->data->GetFieldByName(name);
    partitioning.push_back(field ? field : arrow::field(name, arrow::utf8()));
    std::erase_if(fields, [&](const auto& other) { return other->name() == name; });
  }
  std::vector<Table> entries;
  const auto add = [&](const char* suffix, bool merges, bool is_read_optimized) {
    Table& entry = entries.emplace_back(named(config));
    entry.name += suffix;
    entry.layout = formats(config, merges);
    entry.layout.columns = hive_columns(fields);
    entry.layout.location = location_of(snapshot.path);
    entry.layout.serde_parameters = {{"serialization.format", "1"},
                                     {"path", entry.layout.location},
                                     {kReadOptimizedKey, is_read_optimized ? "true" : "false"}};
    entry.partition_keys = hive_columns(partitioning);
    entry.parameters = spark_parameters(fields, partitioning);
  };
  add("", config.type == TableType::MergeOnRead, false);
  if (config.type == TableType::MergeOnRead) {
    add("_ro", false, true);
    add("_rt", true, false);
  }
  return entries;
}

std::map<std::string, std::vector<std::string>> partition_values(const timeline::Snapshot& snapshot) {
  const timeline::TableConfig& config = *snapshot.config;
  std::map<std::string, std::vector<std::string>> partitions;
  for (const auto& [path, partition] : snapshot.partitions) {
    if (partition.slices.empty() || config.partition_fields.empty()) continue;
    std::vector<std::string> values = split(path, '/');
    // As Hudi's sync does for a date in three folders.
    if (config.partition_fields.size() == 1) values = {join(values, "-")};
    if (values.size() != config.partition_fields.size())
      fail(ErrorKind::Unsupported, "the partition {} does not have one folder for each partition field", path);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string prefix = config.partition_fields[i] + "=";
      if (config.hive_style && values[i].starts_with(prefix)) values[i].erase(0, prefix.size());
      if (config.url_encode) values[i] = slice::unescape_partition(values[i]);
    }
    partitions[path] = std::move(values);
  }
  return partitions;
}

}  // namespace tarn::metastore
