#include "table/versions.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace tarn::table {
namespace {

namespace key = timeline::key;
using timeline::KeyGenerator;
using timeline::PartialMode;
using timeline::TableConfig;

constexpr const char* kStrategy = "hoodie.record.merge.strategy.id";
constexpr const char* kOldStrategy = "hoodie.compaction.record.merger.strategy";
constexpr const char* kLegacyPayload = "hoodie.table.legacy.payload.class";
constexpr const char* kMergeProperty = "hoodie.record.merge.property.";
constexpr const char* kEventTimeStrategy = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5";
constexpr const char* kCommitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d";
constexpr const char* kPayloadStrategy = "00000000-0000-0000-0000-000000000000";

bool merges_alike(const TableConfig& a, const TableConfig& b) {
  const auto rule = [](const TableConfig& config) {
    const timeline::MergeConfig& merge = config.merge;
    return std::tie(config.ordering_fields, merge.partial, merge.unavailable_value, merge.delete_field,
                    merge.delete_marker, merge.custom_code);
  };
  return rule(a) == rule(b);
}

// The class that it had, if that still says its rule, or else Hudi's own for that rule.
std::string payload_class(const TableConfig& config) {
  const bool by_event = !config.ordering_fields.empty();
  std::string had = config.get(key::kPayloadClass, config.get(kLegacyPayload));
  const bool is_plain = config.merge.partial == PartialMode::Never && config.merge.delete_marker.empty();
  if (!had.empty() && (!is_plain || config.get(key::kMergeMode).empty())) return had;
  const std::string package = "org.apache.hudi.common.model.";
  if (config.merge.partial == PartialMode::WhereNull)
    return package + (by_event ? "PartialUpdateAvroPayload" : "OverwriteNonDefaultsWithLatestAvroPayload");
  return package + (by_event ? "DefaultHoodieRecordPayload" : "OverwriteWithLatestAvroPayload");
}

void describe_merging(const TableConfig& config, int version, Properties& properties) {
  const timeline::MergeConfig& merge = config.merge;
  const bool by_event = !config.ordering_fields.empty();
  const std::string payload = payload_class(config);
  const std::string ordering = config.get(key::kOrderingFields, config.get(key::kPrecombineField));
  for (const char* name : {key::kOrderingFields, key::kPrecombineField, key::kMergeMode, key::kPayloadClass,
                           key::kPartialMode, kStrategy, kOldStrategy, kLegacyPayload})
    properties.erase(name);
  std::erase_if(properties, [](const auto& setting) { return setting.first.starts_with(kMergeProperty); });
  const char* mode = by_event ? "EVENT_TIME_ORDERING" : "COMMIT_TIME_ORDERING";
  const bool needs_payload = merge.partial != PartialMode::Never || !merge.delete_marker.empty();

  if (version < 9) {
    properties[key::kPayloadClass] = payload;
    if (!ordering.empty()) properties[key::kPrecombineField] = ordering.substr(0, ordering.find(','));
    if (version < 8) {
      properties[kOldStrategy] = kEventTimeStrategy;
      return;
    }
    properties[key::kMergeMode] = needs_payload ? "CUSTOM" : mode;
    properties[kStrategy] = needs_payload ? kPayloadStrategy : (by_event ? kEventTimeStrategy : kCommitTimeStrategy);
    return;
  }
  properties[key::kMergeMode] = mode;
  if (by_event || !ordering.empty())
    properties[key::kOrderingFields] = by_event ? join(config.ordering_fields, ",") : ordering;
  if (needs_payload) properties[kLegacyPayload] = payload;
  if (merge.partial != PartialMode::Never)
    properties[key::kPartialMode] = merge.partial == PartialMode::WhereNull ? "IGNORE_DEFAULTS" : "FILL_UNAVAILABLE";
  for (const auto& [name, value] : {std::pair("hoodie.payload.delete.field", merge.delete_field),
                                    {"hoodie.payload.delete.marker", merge.delete_marker},
                                    {"hoodie.write.partial.update.unavailable.value", merge.unavailable_value}}) {
    if (!value.empty()) properties[std::string(kMergeProperty) + name] = value;
  }
}

void describe_key_generator(const TableConfig& config, int version, Properties& properties) {
  // In the order of KeyGenerator: the type, and the class.
  constexpr std::array<std::pair<const char*, const char*>, 5> kNames = {{{"SIMPLE", "Simple"},
                                                                          {"COMPLEX", "Complex"},
                                                                          {"NON_PARTITION", "Nonpartitioned"},
                                                                          {"TIMESTAMP", "TimestampBased"},
                                                                          {"CUSTOM", "Custom"}}};
  const bool is_recorded = !config.get(key::kKeyGenerator, config.get(key::kKeyGeneratorClass)).empty();
  if (!is_recorded || config.key_generator == KeyGenerator::Other || (version < 8) == (config.version < 8)) return;
  const auto& [type, name] = kNames.at(static_cast<std::size_t>(config.key_generator));
  properties.erase(version < 8 ? key::kKeyGenerator : key::kKeyGeneratorClass);
  if (version < 8) {
    properties[key::kKeyGeneratorClass] = fmt::format("org.apache.hudi.keygen.{}KeyGenerator", name);
  } else {
    properties[key::kKeyGenerator] = type;
  }
  if (config.key_generator != KeyGenerator::Custom) return;
  // Version 6 does not record each partition field's type, so it is kept for the way back.
  constexpr const char* kTypedFields = "tarn.partition.fields";
  if (version < 8) {
    properties[kTypedFields] = std::exchange(properties[key::kPartitionFields], join(config.partition_fields, ","));
  } else if (auto typed = properties.extract(kTypedFields)) {
    properties[key::kPartitionFields] = typed.mapped();
  } else if (!config.partition_fields.empty()) {
    fail(ErrorKind::Unsupported,
         "only its writers know the types of its custom key generator's partition fields, so upgrade it with Hudi");
  }
}

}  // namespace

Properties properties_for_version(const TableConfig& config, int version) {
  if (version != 6 && version != 8 && version != 9)
    fail(ErrorKind::Invalid, "the table version must be 6, 8 or 9, not {}", version);
  Properties properties = config.properties;
  if (version == config.version) return properties;
  if (!config.merge.custom_code.empty())
    fail(ErrorKind::Unsupported, "tarn cannot convert {}", config.merge.custom_code);
  properties[key::kVersion] = std::to_string(version);
  properties["hoodie.timeline.layout.version"] = version < 8 ? "1" : "2";
  properties.try_emplace("hoodie.archivelog.folder", "archived");
  for (const auto& [since, name, value] : {std::tuple(8, "hoodie.timeline.path", std::string("timeline")),
                                           {8, "hoodie.timeline.history.path", "history"},
                                           {9, "hoodie.table.format", "native"}}) {
    version < since ? void(properties.erase(name)) : void(properties.try_emplace(name, value));
  }
  properties[key::kInitialVersion] = std::to_string(std::min(version, config.initial_version));
  if (version < 8) properties.erase(key::kInitialVersion);
  describe_key_generator(config, version, properties);
  describe_merging(config, version, properties);
  if (!merges_alike(config, TableConfig(properties))) {
    fail(ErrorKind::Unsupported, "table version {} cannot hold its merge rule{}", version,
         config.ordering_fields.size() > 1 ? ", which has several ordering fields" : "");
  }
  return properties;
}

}  // namespace tarn::table
