#include "table/consent.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "table/rollback.h"
#include "table/service_policy.h"
#include "table/upkeep_settings.h"
#include "timeline/metadata_table.h"

namespace tarn::table {
namespace {

namespace key = timeline::key;
using timeline::TableConfig;

constexpr const char* kOptimistic = "OPTIMISTIC_CONCURRENCY_CONTROL";
constexpr const char* kNonBlocking = "NON_BLOCKING_CONCURRENCY_CONTROL";
constexpr const char* kIndexDefinitions = "hoodie.table.index.defs.path";

// Hudi has renamed some, and each version knows only its own.
constexpr std::array kIndexSwitches = {
    "hoodie.metadata.index.column.stats.enable", "hoodie.metadata.index.partition.stats.enable",
    "hoodie.metadata.index.bloom.filter.enable", "hoodie.metadata.index.expression.enable",
    "hoodie.metadata.index.secondary.enable",    "hoodie.metadata.record.index.enable",
    "hoodie.metadata.record.level.index.enable", "hoodie.metadata.global.record.level.index.enable"};

std::vector<std::string> listed_parts(const TableConfig& config) {
  return split_list(config.get(key::kMetadataPartitions) + "," + config.get(key::kMetadataPartitionsInflight));
}

void require(const std::string& name, const std::string& value, const char* reason, const Properties& given,
             Properties& properties) {
  const auto own = given.find(name);
  if (own != given.end() && !equals_ignoring_case(own->second, value))
    fail(ErrorKind::Invalid, "{} must be {} {}", name, value, reason);
  properties[name] = value;
}

void erase_shared_settings(Properties& properties) {
  for (const auto& [name, value] : shared_settings(TableConfig(properties))) properties.erase(name);
}

// Hudi stores no index type, but only a global index keeps such a partition, unless its definition says otherwise.
void adopt_record_index(Env& env, const timeline::Snapshot& snapshot, SettingsChange& change) {
  const TableConfig& config = *snapshot.config;
  if (std::ranges::count(listed_parts(config), "record_index") == 0 || change.properties.contains(key::kIndexType))
    return;
  std::string definitions =
      env.storage->read_if_present(snapshot.path + "/.hoodie/.index_defs/index.json").value_or("");
  std::erase(definitions, ' ');
  const bool is_local = definitions.find(R"("isPartitioned":"true")") != std::string::npos;
  const char* type = is_local ? "SIMPLE" : "GLOBAL_SIMPLE";
  change.properties[key::kIndexType] = type;
  change.notices.push_back(fmt::format(
      "Set {}={} in place of the record index. Take the record index's settings out of the table's Spark jobs.",
      key::kIndexType, type));
}

void trim_metadata_table(Env& env, const timeline::Snapshot& snapshot, SettingsChange& change) {
  const TableConfig& config = *snapshot.config;
  const std::string folder = storage::join_path(snapshot.path, timeline::kMetadataFolder);
  const bool has_listing = timeline::MetadataTable::open(*env.storage, snapshot.path, config).has_value();
  if (!has_listing && change.properties.try_emplace(key::kMetadataEnable, "false").second)
    change.notices.push_back(fmt::format("Set {}=false, which Spark's writers obey.", key::kMetadataEnable));
  const bool keeps = has_listing && TableConfig(change.properties).flag(key::kMetadataEnable, true);
  change.obsolete_paths = {snapshot.path + "/.hoodie/.index_defs"};
  if (!keeps) change.obsolete_paths.push_back(folder);
  for (const storage::Entry& entry : keeps ? env.storage->list(folder) : std::vector<storage::Entry>()) {
    if (entry.name != timeline::kFilesPartition && !entry.name.starts_with('.'))
      change.obsolete_paths.push_back(storage::join_path(folder, entry.name));
  }
  std::vector<std::string> dropped = listed_parts(config);
  if (keeps) std::erase(dropped, timeline::kFilesPartition);
  if (dropped.empty()) return;
  refuse_live_writers(env, snapshot);
  adopt_record_index(env, snapshot, change);
  change.properties[key::kMetadataPartitions] = keeps ? timeline::kFilesPartition : "";
  change.properties[key::kMetadataPartitionsInflight] = "";
  change.properties.erase(kIndexDefinitions);
  change.notices.push_back(
      keeps
          ? fmt::format("Dropped the indexes of Hudi's metadata table ({}), and switched them off. Spark will skip no "
                        "files by them. tarn keeps its listing of files current.",
                        join(dropped, ","))
          : fmt::format("Dropped Hudi's metadata table ({}). Spark will list files instead.", join(dropped, ",")));
}

void warn_of_first_consent(const TableConfig& after, SettingsChange& change) {
  if (!after.partition_fields.empty() && !after.key_fields.empty() && !after.has_global_keys()) {
    change.notices.emplace_back(
        "tarn keeps keys unique within each partition. If this table's writers use a global index, a row whose "
        "partition changes will be held twice, unless hoodie.index.type=GLOBAL_SIMPLE is set along with tarn.writers.");
  }
  if (UpkeepSettings(after).cleans) {
    change.notices.emplace_back(
        "tarn will compact, clean and archive this table. Unless its properties say otherwise, time travel reaches "
        "back an hour or 10 commits; to keep more, set hoodie.clean.hours.retained.");
  }
}

void start_sharing(Env& env, const timeline::Snapshot& snapshot, const TableConfig& after, SettingsChange& change) {
  refuse_live_writers(env, snapshot);
  const auto was_replaced = [&](const auto& entry) { return !snapshot.bucket_generation(entry.first).empty(); };
  if (is_non_blocking(after) &&
      (!snapshot.bucket_generation("").empty() || std::ranges::any_of(snapshot.partitions, was_replaced))) {
    fail(ErrorKind::Unsupported,
         "{} has been overwritten or rescaled, so non-blocking writers would write into retired file groups",
         snapshot.path);
  }
  change.notices.emplace_back(
      "Hudi's writers now need tarn-hudi-lock.jar on their class path, and run no table services. Restart any that "
      "are running. Spark finds its settings in the table; tarn doctor prints them for Flink.");
  const std::string folder = storage::join_path(snapshot.path, after.timeline_folder);
  for (const timeline::Instant& instant : snapshot.timeline->instants()) {
    const bool replaces = instant.action == "clustering" || instant.action == "replacecommit";
    if (replaces && !instant.is_completed() && !is_own_write(*env.storage, folder, instant)) {
      change.notices.push_back(fmt::format(
          "Hudi's {} {} is pending, and its writers will not run it now. tarn doctor --repair rolls it back.",
          instant.action, instant.time));
    }
  }
  if (after.get(key::kBucketCount).empty() && !after.key_fields.empty()) {
    change.notices.emplace_back(
        "Without buckets, Hudi's writer does not notice that another has inserted the same new key at the same time. "
        "Give each writer its own new keys.");
  }
}

}  // namespace

bool gives_consent(const Properties& settings) {
  const auto services = settings.find(kServicesSetting);
  return settings.contains(key::kWriters) ||
         (services != settings.end() && equals_ignoring_case(services->second, "server"));
}

bool is_non_blocking(const TableConfig& config) {
  return config.is_shared() && equals_ignoring_case(config.get(kConcurrencyMode), kNonBlocking);
}

bool lists_indexes(const TableConfig& config) {
  const std::string listed = config.get(key::kMetadataPartitions);
  return !config.get(key::kMetadataPartitionsInflight).empty() ||
         (!listed.empty() && listed != timeline::kFilesPartition);
}

Properties shared_settings(const TableConfig& config) {
  return {{"hoodie.write.lock.provider", "tarn.hudi.TarnLockProvider"},
          {"hoodie.write.lock.conflict.resolution.strategy", "tarn.hudi.TarnConflictStrategy"},
          {kConcurrencyMode, is_non_blocking(config) ? kNonBlocking : kOptimistic},
          // The default rolls back every pending write, live ones too. Version 1 renamed it.
          {"hoodie.clean.failed.writes.policy", "LAZY"},
          {"hoodie.cleaner.policy.failed.writes", "LAZY"},
          {"hoodie.table.services.enabled", "false"},
          // tarn's clustering gives way to any write.
          {"hoodie.clustering.updates.strategy",
           "org.apache.hudi.client.clustering.update.strategy.SparkAllowUpdateStrategy"},
          // Or the metadata table would be written outside the lock.
          {"hoodie.metadata.streaming.write.enabled", "false"}};
}

void complete_settings(const Properties& given, Properties& properties) {
  const TableConfig config(properties);
  for (const auto& [name, value] : config.is_shared() ? shared_settings(config) : Properties())
    require(name, value, "in a shared table", given, properties);
  if (!config.flag(key::kMetadataEnable, true) || config.get(key::kWriters).empty()) return;
  for (const char* name : kIndexSwitches)
    require(name, "false", "while tarn writes the table, since it would not keep that index", given, properties);
}

void complete_change(Env& env, const timeline::Snapshot& snapshot, const Properties& given, SettingsChange& change) {
  const TableConfig& before = *snapshot.config;
  // Services beside stock writers need the lock.
  if (gives_consent(given) && change.properties.try_emplace(key::kWriters, "shared").second)
    change.notices.push_back(fmt::format("Set {}=shared.", key::kWriters));
  if (!change.properties.contains(key::kWriters)) return;
  if (gives_consent(given) || given.contains(key::kMetadataEnable)) {
    trim_metadata_table(env, snapshot, change);
    if (std::exchange(change.properties[kAutoUpgrade], "false") != "false")
      change.notices.push_back(fmt::format("Set {}=false, which Spark's writers obey.", kAutoUpgrade));
  }
  const TableConfig after(change.properties);
  if (before.get(key::kWriters).empty()) warn_of_first_consent(after, change);
  if (after.is_shared() && (!before.is_shared() || is_non_blocking(before) != is_non_blocking(after)))
    start_sharing(env, snapshot, after, change);
  if (before.is_shared() && !after.is_shared()) {
    refuse_live_writers(env, snapshot);
    erase_shared_settings(change.properties);
  }
  complete_settings(given, change.properties);
}

void hand_back(Properties& properties) {
  if (TableConfig(properties).is_shared()) erase_shared_settings(properties);
  for (const char* name : kIndexSwitches) properties.erase(name);
  for (const char* name : {key::kWriters, kServicesSetting, key::kMetadataEnable, kAutoUpgrade}) properties.erase(name);
}

}  // namespace tarn::table
