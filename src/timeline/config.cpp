#include "timeline/config.h"

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "format/bytes.h"
#include "timeline/java_properties.h"

namespace tarn::timeline {
namespace {

constexpr std::string_view kMergePrefix = "hoodie.record.merge.property.";
constexpr const char* kUnavailable = "__debezium_unavailable_value";

// What each of Hudi's own payload classes does, in the terms that version 9 uses.
struct Payload {
  bool event_time = true;
  MergeConfig merge;
  std::vector<std::string> ordering_fields;
};

const Payload* find_payload(const std::string& java_class) {
  static const std::map<std::string, Payload> kPayloads = {
      {"DefaultHoodieRecordPayload", {}},
      {"EventTimeAvroPayload", {}},
      {"OverwriteWithLatestAvroPayload", {.event_time = false}},
      {"PartialUpdateAvroPayload", {.merge = {.partial = PartialMode::WhereNull, .stamps_from_latest = true}}},
      {"OverwriteNonDefaultsWithLatestAvroPayload", {.event_time = false, .merge = {PartialMode::WhereNull}}},
      {"AWSDmsAvroPayload", {.event_time = false, .merge = {.delete_field = "Op", .delete_marker = "D"}}},
      {"PostgresDebeziumAvroPayload",
       {true, {PartialMode::WhereUnavailable, kUnavailable, "_change_operation_type", "d"}, {"_event_lsn"}}},
      {"MySqlDebeziumAvroPayload",
       {true, {PartialMode::Never, "", "_change_operation_type", "d"}, {"_event_bin_file", "_event_pos"}}}};
  if (!java_class.starts_with("org.apache.hudi.")) return nullptr;
  const auto found = kPayloads.find(java_class.substr(java_class.rfind('.') + 1));
  return found == kPayloads.end() ? nullptr : &found->second;
}

void read_merge_properties(TableConfig& config) {
  MergeConfig& merge = config.merge;
  const auto property = [&](const std::string& name, const std::string& fallback) {
    return config.get(std::string(kMergePrefix) + name, config.get(name, fallback));
  };
  merge.delete_field = property("hoodie.payload.delete.field", merge.delete_field);
  merge.delete_marker = property("hoodie.payload.delete.marker", merge.delete_marker);
  merge.unavailable_value = property("hoodie.write.partial.update.unavailable.value", merge.unavailable_value);
  const std::string partial = config.get(key::kPartialMode);
  if (partial == "IGNORE_DEFAULTS") {
    merge.partial = PartialMode::WhereNull;
  } else if (partial == "FILL_UNAVAILABLE") {
    merge.partial = PartialMode::WhereUnavailable;
  } else if (!partial.empty() && partial != "NONE") {
    merge.custom_code = "the partial update mode " + partial;
  }
}

void read_merging(TableConfig& config) {
  config.ordering_fields = split_list(config.get(key::kOrderingFields, config.get("hoodie.table.precombine.field")));
  const std::string mode = config.get(key::kMergeMode);
  const std::string java_class = config.get("hoodie.compaction.payload.class");
  const std::string strategy =
      config.get("hoodie.record.merge.strategy.id", config.get("hoodie.compaction.record.merger.strategy"));
  bool event_time = mode != "COMMIT_TIME_ORDERING";
  if (mode != "EVENT_TIME_ORDERING" && mode != "COMMIT_TIME_ORDERING") {
    const Payload* payload = find_payload(java_class);
    if (!is_own_merge_strategy(strategy)) {
      config.merge.custom_code = "the custom record merger " + strategy;
    } else if (payload != nullptr) {
      event_time = payload->event_time;
      config.merge = payload->merge;
      if (!payload->ordering_fields.empty()) config.ordering_fields = payload->ordering_fields;
    } else if (!java_class.empty() || !mode.empty()) {
      config.merge.custom_code = java_class.empty() ? "the merge mode " + mode : "the custom payload " + java_class;
    }
  }
  if (!event_time) config.ordering_fields.clear();
  read_merge_properties(config);
}

KeyGenerator read_key_generator(const TableConfig& config) {
  std::string name = lower(config.get(key::kKeyGenerator));
  if (const std::string java_class = config.get("hoodie.table.keygenerator.class"); !java_class.empty()) {
    if (!java_class.starts_with("org.apache.hudi.keygen.")) return KeyGenerator::Other;
    name = lower(java_class.substr(java_class.rfind('.') + 1));
  }
  if (name.starts_with("simple")) return KeyGenerator::Simple;
  if (name.starts_with("complex")) return KeyGenerator::Complex;
  if (name.starts_with("non")) return KeyGenerator::NonPartitioned;
  if (name.starts_with("timestamp")) return KeyGenerator::Timestamp;
  if (name.starts_with("custom")) return KeyGenerator::Custom;
  if (!name.empty()) return KeyGenerator::Other;
  if (config.partition_fields.empty()) return KeyGenerator::NonPartitioned;
  return config.key_fields.size() > 1 || config.partition_fields.size() > 1 ? KeyGenerator::Complex
                                                                            : KeyGenerator::Simple;
}

void read_partitioning(TableConfig& config) {
  config.partition_fields = split_list(config.get(key::kPartitionFields));
  config.key_generator = read_key_generator(config);
  const bool slashed_dates = config.flag("hoodie.datasource.write.slash.separated.date.partitioning", false);
  const bool is_recorded = !config.get(key::kKeyGenerator, config.get("hoodie.table.keygenerator.class")).empty();
  for (std::string& field : config.partition_fields) {
    // The custom generator says `name:SIMPLE` or `name:TIMESTAMP`, but only from version 8 on.
    const bool plain = config.key_generator == KeyGenerator::Simple || config.key_generator == KeyGenerator::Complex ||
                       (config.key_generator == KeyGenerator::Custom && lower(field).ends_with(":simple"));
    config.partition_is_plain.push_back(plain && is_recorded && !slashed_dates);
    field = field.substr(0, field.find(':'));
  }
  config.hive_style = config.flag(key::kHiveStyle, false);
  config.url_encode = config.flag(key::kUrlEncode, false);
}

void refuse_unreadable(const TableConfig& config) {
  if (config.version < 6) {
    fail(ErrorKind::Unsupported,
         "table version {} is too old: tarn reads versions 6, 8 and 9. Upgrade the table with Hudi 0.15, by one write "
         "or by CALL upgrade_table(table => '{}', to_version => 'SIX') in Spark SQL",
         config.version, config.get(key::kName));
  }
  if (config.version == 7 || config.version > 9) {
    fail(ErrorKind::Unsupported, "table version {} is not supported: tarn reads versions 6, 8 and 9", config.version);
  }
  const std::string format = config.get(key::kBaseFormat, "PARQUET");
  if (!equals_ignoring_case(format, "PARQUET") && !equals_ignoring_case(format, "ORC")) {
    fail(ErrorKind::Unsupported, "{} base files are not supported: tarn reads Parquet and ORC", format);
  }
  if (const std::string kind = config.get("hoodie.table.format", "native"); kind != "native") {
    fail(ErrorKind::Unsupported, "the table format '{}' is not supported", kind);
  }
  if (!config.get("hoodie.bootstrap.base.path").empty()) {
    fail(ErrorKind::Unsupported, "bootstrapped tables (hoodie.bootstrap.base.path) are not supported");
  }
}

std::string checksum(Properties properties) {
  return std::to_string(format::crc32(properties[key::kDatabase] + "." + properties[key::kName]));
}

Properties parse_checked(std::string_view text) {
  Properties properties = parse_properties(text);
  if (!properties.contains(key::kName)) fail(ErrorKind::Corrupt, "it has no {}", key::kName);
  const auto stored = properties.find(key::kChecksum);
  if (stored != properties.end() && stored->second != checksum(properties)) {
    fail(ErrorKind::Corrupt, "{} does not match the table's name", key::kChecksum);
  }
  return properties;
}

}  // namespace

bool is_own_merge_strategy(std::string_view id) {
  return id.empty() || id == "00000000-0000-0000-0000-000000000000" || id == "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5" ||
         id == "ce9acb64-bde0-424c-9b91-f6ebba25356d";
}

TableConfig::TableConfig(Properties from) : properties(std::move(from)) {
  version = static_cast<int>(number(key::kVersion, 0));
  initial_version = static_cast<int>(std::min<std::int64_t>(version, number(key::kInitialVersion, 6)));
  refuse_unreadable(*this);
  type = get(key::kType) == "MERGE_ON_READ" ? TableType::MergeOnRead : TableType::CopyOnWrite;
  timeline_folder = version < 8 ? ".hoodie" : ".hoodie/" + get("hoodie.timeline.path", "timeline");
  archive_folder =
      timeline_folder + "/" +
      (version < 8 ? get("hoodie.archivelog.folder", "archived") : get("hoodie.timeline.history.path", "history"));
  key_fields = split_list(get(key::kKeyFields));
  has_meta_fields = flag("hoodie.populate.meta.fields", true);
  read_partitioning(*this);
  read_merging(*this);
}

std::string TableConfig::get(const std::string& name, const std::string& fallback) const {
  const auto found = properties.find(name);
  return found == properties.end() || found->second.empty() ? fallback : found->second;
}

bool TableConfig::flag(const std::string& name, bool fallback) const {
  return equals_ignoring_case(trim(get(name, fallback ? "true" : "false")), "true");
}

std::int64_t TableConfig::number(const std::string& name, std::int64_t fallback) const {
  const std::string text = get(name);
  if (text.empty()) return fallback;
  const auto value = parse_integer(trim(text));
  if (!value) fail(ErrorKind::Invalid, "{} must be a whole number, not '{}'", name, text);
  return *value;
}

bool TableConfig::has_orc_base() const { return equals_ignoring_case(get(key::kBaseFormat), "ORC"); }

bool TableConfig::has_global_keys() const {
  const std::string index = lower(get(key::kIndexType));
  return !partition_fields.empty() && !key_fields.empty() && (index.starts_with("global_") || index == "record_index");
}

std::string TableConfig::timeline_zone() const {
  return get(key::kTimelineZone) == "UTC" ? "UTC" : get(key::kLocalZone);
}

std::shared_ptr<const TableConfig> read_config(storage::Storage& storage, const std::string& table_path) {
  const std::string path = storage::join_path(table_path, kPropertiesFile);
  std::exception_ptr damage;
  // Java replaces the file by way of a backup, so a reader may have to follow it there and back.
  for (const std::string& candidate : {path, path + ".backup", path}) {
    const auto text = storage.read_if_present(candidate);
    if (!text) continue;
    Properties properties;
    try {
      properties = reading(candidate, [&] { return parse_checked(*text); });
    } catch (const Error&) {
      damage = std::current_exception();
      continue;
    }
    return reading(table_path, [&] { return std::make_shared<const TableConfig>(std::move(properties)); });
  }
  if (damage) std::rethrow_exception(damage);
  return nullptr;
}

std::string format_config(Properties properties) {
  properties[key::kChecksum] = checksum(properties);
  return format_properties(properties);
}

}  // namespace tarn::timeline
