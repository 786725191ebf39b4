#include "table/settings.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "slice/key_reader.h"
#include "table/consent.h"
#include "table/heartbeat.h"
#include "table/hudi_options.h"
#include "table/review.h"
#include "table/service_policy.h"
#include "table/upkeep_settings.h"
#include "table/versions.h"
#include "table/write_rules.h"
#include "timeline/instant_time.h"

namespace tarn::table {
namespace {

namespace key = timeline::key;

bool starts_with_any(const std::string& name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// These say how stored files are to be read, so they cannot change once there may be any.
bool is_structural(const std::string& name) {
  return starts_with_any(name, {"hoodie.table.", "hoodie.timeline.", "hoodie.record.merge",
                                "hoodie.compaction.payload.", "hoodie.payload.", "hoodie.compaction.record.",
                                "hoodie.archivelog.", "hoodie.bootstrap.", "hoodie.populate.", "hoodie.keygen.",
                                "hoodie.partition.metafile.", "hoodie.datasource.write.slash.", key::kDatabase,
                                key::kHiveStyle, key::kUrlEncode, key::kDropPartitionColumns}) &&
         !name.starts_with("hoodie.table.service");
}

// Structural, but for a new table to choose.
bool is_choice(const std::string& name) {
  const auto choices = {key::kHiveStyle,   key::kUrlEncode, key::kMergeMode, key::kBaseFormat,
                        key::kPartialMode, key::kCdc,       key::kCdcMode};
  return std::ranges::count(choices, name) > 0;
}

bool is_index_setting(const std::string& name) { return starts_with_any(name, {"hoodie.index.", "hoodie.bucket."}); }

// Returns the value as it is to be stored.
std::string check_setting(const std::string& name, const std::string& value) {
  const auto choose = [&](std::initializer_list<const char*> choices) -> std::string {
    for (const char* choice : choices) {
      if (equals_ignoring_case(value, choice)) return choice;
    }
    fail(ErrorKind::Invalid, "{} cannot be '{}': choose from {}", name, value,
         join({choices.begin(), choices.end()}, ", "));
  };
  // Stored as plain settings, these would leave a table without the key that its owner believes it has.
  if (is_definition_option(name)) {
    fail(ErrorKind::Invalid,
         "{} is not a setting: a new table is defined by CREATE TABLE, or by --key, --order-by, --partition-by and "
         "--type",
         name);
  }
  if (name == key::kWriters) return choose({"solo", "shared"});
  for (const char* flag :
       {key::kRememberDeletes, key::kHiveStyle, key::kUrlEncode, key::kCdc, key::kPartialBlocks, key::kSchemaOnRead}) {
    if (name == flag) return choose({"true", "false"});
  }
  if (is_upkeep_setting(name)) return check_upkeep_setting(name, value);
  if (name == kServicesSetting) return choose({"writers", "server", "none"});
  if (name == kChecksSetting) return choose({"blocking"});
  if (name == kViewSetting) return value;
  if (name == kEngineSetting) return choose({"local", "spark"});
  if (name == kPrioritySetting) return choose({"low", "normal", "high"});
  if (name == key::kBaseFormat) return choose({"PARQUET", "ORC"});
  if (name == key::kLogFormat) return choose({"avro", "parquet"});
  if (name == key::kPartialMode) return choose({"IGNORE_DEFAULTS"});
  if (name == key::kCdcMode) return choose({"DATA_BEFORE_AFTER", "DATA_BEFORE", "OP_KEY_ONLY"});
  if (name == key::kMetadataEnable) return choose({"true", "false"});
  if (name == key::kMetastore && (!value.starts_with("thrift://") || value.find('@') != std::string::npos))
    fail(ErrorKind::Invalid, "{} takes addresses such as thrift://host:9083, with commas between", name);
  if (name == key::kMetastore || name == key::kMetastoreTable) return value;
  if (name == key::kMergeMode) return choose({"EVENT_TIME_ORDERING", "COMMIT_TIME_ORDERING"});
  // The record indexes live in the metadata table, so Spark is to use the plain ones of the same reach.
  if (name == key::kIndexType && lower(value) == "record_level_index") return "SIMPLE";
  if (name == key::kIndexType && (lower(value) == "record_index" || lower(value) == "global_record_level_index"))
    return "GLOBAL_SIMPLE";
  if (name == key::kIndexType) return choose({"SIMPLE", "BLOOM", "BUCKET", "GLOBAL_SIMPLE", "GLOBAL_BLOOM"});
  if (name == key::kLocalZone) {
    timeline::to_wall_ms(0, value);
  } else if (name.empty() || name.starts_with("tarn.")) {
    fail(ErrorKind::Invalid, "there is no setting '{}'", name);
  }
  return value;
}

// The names as the schema spells them.
std::string field_list(const arrow::Schema& schema, const std::vector<std::string>& names, const char* role) {
  std::vector<std::string> spelt;
  for (const auto& field : slice::find_fields(schema, names, role)) {
    spelt.push_back(field.steps.empty() ? schema.field(field.column)->name() : field.name);
    if (std::ranges::count(spelt, spelt.back()) > 1)
      fail(ErrorKind::Invalid, "the {} field {} is given twice", role, field.name);
  }
  return join(spelt, ",");
}

void describe_keys(const arrow::Schema& schema, const TableOptions& options, Properties& properties) {
  const bool is_complex = options.key.size() > 1 || options.partition_by.size() > 1;
  properties[key::kKeyGenerator] = options.partition_by.empty() ? "NON_PARTITION" : (is_complex ? "COMPLEX" : "SIMPLE");
  properties[key::kMergeMode] = options.order_by.empty() ? "COMMIT_TIME_ORDERING" : "EVENT_TIME_ORDERING";
  if (!options.partition_by.empty())
    properties[key::kPartitionFields] = field_list(schema, options.partition_by, "partition");
  if (options.key.empty()) {
    if (!options.order_by.empty()) fail(ErrorKind::Invalid, "an ordering field needs a key, whose rows it orders");
    return;
  }
  properties[key::kKeyFields] = field_list(schema, options.key, "key");
  if (!options.order_by.empty()) properties[key::kOrderingFields] = field_list(schema, options.order_by, "ordering");
  properties[key::kIndexType] = options.properties.contains(key::kBucketCount) ? "BUCKET" : "SIMPLE";
  properties["hoodie.spark.sql.insert.into.operation"] = "upsert";
}

// Spark needs all three to find the buckets.
void complete_bucket_settings(Properties& properties) {
  const auto type = properties.find(key::kIndexType);
  if (type != properties.end() && type->second == "BUCKET" && properties.contains(key::kKeyFields)) {
    properties.try_emplace(key::kBucketFields, properties.at(key::kKeyFields));
  }
}

}  // namespace

void refuse_live_writers(Env& env, const timeline::Snapshot& snapshot) {
  for (const auto& instant : snapshot.timeline->instants()) {
    if (instant.is_completed() || (instant.action != "indexing" && !is_alive(env, snapshot, instant))) continue;
    fail(ErrorKind::Conflict, "{}: another writer is at work on the {} {}; try again once it has ended", snapshot.path,
         instant.action, instant.time);
  }
}

namespace {

void check_not_ahead(Env& env, const timeline::Snapshot& snapshot) {
  const std::string zone = snapshot.config->timeline_zone();
  const std::int64_t now_ms = timeline::to_wall_ms(env.clock->now_ms(), zone);
  if (timeline::parse_instant(snapshot.timeline->last_time()).value_or(0) <= now_ms + 60'000) return;
  fail(ErrorKind::Invalid, "{}: its last instant, {}, is later than the time now in {}, {}. Check {}", snapshot.path,
       snapshot.timeline->last_time(), zone, timeline::format_instant(now_ms), key::kLocalZone);
}

}  // namespace

void refuse_reserved_columns(const arrow::Schema& schema) {
  for (const auto& field : schema.fields()) {
    const bool is_flag = field->name() == timeline::kIsDeletedColumn && field->type()->id() == arrow::Type::BOOL;
    if (lower(field->name()).starts_with("_hoodie_") && !is_flag) {
      fail(ErrorKind::Invalid, "the column name {} is Hudi's own; only a boolean {} may be given", field->name(),
           timeline::kIsDeletedColumn);
    }
  }
}

void refuse_reserved_database(const std::string& name) {
  for (const char* reserved : {"tarn", "temp", "system", "memory", "information_schema", "pg_catalog"}) {
    if (equals_ignoring_case(name, reserved)) fail(ErrorKind::Invalid, "SQL reserves the database name {}", reserved);
  }
}

Properties new_table_properties(const TableName& name, const arrow::Schema& schema, const TableOptions& options) {
  refuse_reserved_database(name.database);
  refuse_reserved_columns(schema);
  Properties properties = {{key::kName, name.name},
                           {key::kDatabase, name.database},
                           {key::kType, options.type == TableType::MergeOnRead ? "MERGE_ON_READ" : "COPY_ON_WRITE"},
                           {key::kVersion, "9"},
                           {key::kInitialVersion, "9"},
                           {key::kCreateSchema, format::avro::schema_for_table(schema, name.name)},
                           {key::kTimelineZone, "UTC"},
                           {key::kHiveStyle, "true"},
                           {key::kUrlEncode, "true"},
                           {key::kDropPartitionColumns, "false"},
                           {key::kMetadataEnable, "false"},
                           {kAutoUpgrade, "false"},
                           {key::kWriters, "solo"},
                           {"hoodie.table.format", "native"},
                           {key::kBaseFormat, "PARQUET"},
                           {"hoodie.timeline.layout.version", "2"},
                           {"hoodie.timeline.path", "timeline"},
                           {"hoodie.timeline.history.path", "history"},
                           {"hoodie.archivelog.folder", "archived"}};
  describe_keys(schema, options, properties);
  std::int64_t version = 9;
  for (const auto& [setting, given] : options.properties) {
    if (setting == key::kVersion || setting == "hoodie.write.table.version") {
      version = parse_integer(given).value_or(0);
      continue;
    }
    const std::string value = check_setting(setting, given);

    const auto known = properties.find(setting);
    if (is_structural(setting) && !is_choice(setting) && (known == properties.end() || known->second != value)) {
      fail(ErrorKind::Unsupported, "a new table cannot have {}={}", setting, value);
    }
    properties[setting] = value;
  }
  if (properties[key::kMergeMode] == "EVENT_TIME_ORDERING" && options.order_by.empty()) {
    fail(ErrorKind::Invalid, "event-time ordering needs an ordering field");
  }
  complete_bucket_settings(properties);
  complete_settings(options.properties, properties);
  return properties_for_version(timeline::TableConfig(properties), static_cast<int>(version));
}

SettingsChange plan_settings_change(Env& env, const timeline::Snapshot& snapshot, const Properties& changes) {
  const timeline::TableConfig& config = *snapshot.config;
  const bool had_consent = !config.get(key::kWriters).empty();
  SettingsChange change{config.properties};
  Properties changed;
  for (const auto& [name, given] : changes) {
    const std::string value = check_setting(name, given);
    if (config.get(name) == value) continue;
    if (name == kViewSetting) fail(ErrorKind::Invalid, "only CREATE MATERIALIZED VIEW sets {}", name);
    if (is_structural(name) || (is_index_setting(name) && had_consent && !snapshot.partitions.empty())) {
      const char* way = name == key::kBucketCount ? ". Use CALL rescale_buckets"
                                                  : (name == key::kVersion ? ". Use tarn upgrade" : "");
      if (name == key::kIndexType && config.get(name).empty())
        way = ". If Hudi's writers use this one, unset tarn.writers, and then set both at once";
      fail(ErrorKind::Invalid, "{} cannot change on an existing table: it is '{}'{}", name, config.get(name), way);
    }
    changed[name] = change.properties[name] = value;
    // The value is not repeated: it may be a credential.
    change.notices.push_back(name.starts_with("tarn.") ? fmt::format("Set {}={}.", name, value)
                                                       : fmt::format("Set {}.", name));
  }
  if (changed.contains(key::kBucketCount)) change.properties.try_emplace(key::kIndexType, "BUCKET");
  complete_bucket_settings(change.properties);
  complete_change(env, snapshot, changes, change);
  if (change.properties == config.properties) return change;

  timeline::Snapshot after = snapshot;
  after.config = std::make_shared<timeline::TableConfig>(change.properties);
  check_writable(after);
  check_not_ahead(env, after);
  if (!had_consent) check_stored_keys(env, after);
  std::ranges::move(ignored_settings(changed), std::back_inserter(change.notices));
  return change;
}

bool has_same_layout(const timeline::TableConfig& a, const timeline::TableConfig& b) {
  const auto layout = [](Properties properties) {
    std::erase_if(properties, [](const auto& setting) {
      return setting.first == key::kChecksum || setting.first == key::kBucketCount ||
             (!is_structural(setting.first) && !is_index_setting(setting.first));
    });
    return properties;
  };
  return layout(a.properties) == layout(b.properties);
}

void remove_settings(const std::vector<std::string>& names, Properties& properties) {
  const auto needed = {key::kUpgrade, key::kLocalZone, key::kMetadataEnable, key::kSchemaOnRead, kAutoUpgrade};
  for (const std::string& name : names) {
    if (is_structural(name) || is_index_setting(name) || std::ranges::count(needed, name) > 0)
      fail(ErrorKind::Invalid, "{} cannot be unset", name);
    if (name == key::kWriters) hand_back(properties);
    properties.erase(name);
  }
  Properties completed = properties;
  complete_settings({}, completed);
  for (const std::string& name : names) {
    if (completed.contains(name)) fail(ErrorKind::Invalid, "{} cannot be unset while tarn writes the table", name);
  }
}

Properties chosen_settings(const timeline::TableConfig& config) {
  const Properties defaults =
      new_table_properties({}, arrow::Schema({arrow::field("id", arrow::int64())}), {.key = {"id"}});
  Properties chosen = config.properties;
  std::erase_if(chosen, [&](const auto& setting) {
    const auto& [name, value] = setting;
    return (is_structural(name) && !is_choice(name)) || name == key::kMergeMode || name == key::kComment ||
           name == kChecksSetting || name == kViewSetting || value.empty() ||
           (defaults.contains(name) && defaults.at(name) == value);
  });
  return chosen;
}

std::vector<std::string> ignored_settings(const Properties& settings) {
  static const std::set<std::string> kHonoured = {
      key::kIndexType, key::kBucketCount, key::kBucketFields, key::kMaxFileSize, key::kMetadataEnable,
      kAutoUpgrade,    key::kLogFormat,   key::kSchemaOnRead, key::kComment,     "hoodie.write.table.version"};
  std::vector<std::string> notices;
  for (const auto& [name, value] : settings) {
    if (name.starts_with("tarn.") || is_structural(name) || kHonoured.contains(name) || is_upkeep_setting(name) ||
        (name == kConcurrencyMode && settings.contains(key::kWriters)))
      continue;
    notices.push_back(fmt::format("{} is stored for other engines; tarn ignores it.", name));
  }
  return notices;
}

}  // namespace tarn::table
