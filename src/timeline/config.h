// hoodie.properties as values.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "tarn/options.h"

namespace tarn::timeline {

namespace key {
inline constexpr const char* kName = "hoodie.table.name";
inline constexpr const char* kDatabase = "hoodie.database.name";
inline constexpr const char* kChecksum = "hoodie.table.checksum";
inline constexpr const char* kType = "hoodie.table.type";
inline constexpr const char* kVersion = "hoodie.table.version";
inline constexpr const char* kInitialVersion = "hoodie.table.initial.version";
inline constexpr const char* kKeyFields = "hoodie.table.recordkey.fields";
inline constexpr const char* kPartitionFields = "hoodie.table.partition.fields";
inline constexpr const char* kOrderingFields = "hoodie.table.ordering.fields";
inline constexpr const char* kKeyGenerator = "hoodie.table.keygenerator.type";
inline constexpr const char* kMergeMode = "hoodie.record.merge.mode";
inline constexpr const char* kCreateSchema = "hoodie.table.create.schema";
inline constexpr const char* kHiveStyle = "hoodie.datasource.write.hive_style_partitioning";
inline constexpr const char* kUrlEncode = "hoodie.datasource.write.partitionpath.urlencode";
inline constexpr const char* kDropPartitionColumns = "hoodie.datasource.write.drop.partition.columns";
inline constexpr const char* kTimelineZone = "hoodie.table.timeline.timezone";
inline constexpr const char* kMetadataPartitions = "hoodie.table.metadata.partitions";
inline constexpr const char* kMetadataPartitionsInflight = "hoodie.table.metadata.partitions.inflight";
inline constexpr const char* kMetadataEnable = "hoodie.metadata.enable";
inline constexpr const char* kIndexType = "hoodie.index.type";
inline constexpr const char* kBucketCount = "hoodie.bucket.index.num.buckets";
inline constexpr const char* kBucketFields = "hoodie.bucket.index.hash.field";
inline constexpr const char* kMaxFileSize = "hoodie.parquet.max.file.size";
inline constexpr const char* kBaseFormat = "hoodie.table.base.file.format";
inline constexpr const char* kLogFormat = "hoodie.logfile.data.block.format";
inline constexpr const char* kPartialMode = "hoodie.table.partial.update.mode";
inline constexpr const char* kCdc = "hoodie.table.cdc.enabled";
inline constexpr const char* kCdcMode = "hoodie.table.cdc.supplemental.logging.mode";
inline constexpr const char* kSchemaOnRead = "hoodie.schema.on.read.enable";
inline constexpr const char* kComment = "comment";
inline constexpr const char* kPartialBlocks = "tarn.partial.blocks";
inline constexpr const char* kWriters = "tarn.writers";
inline constexpr const char* kLocalZone = "tarn.timeline.timezone";
inline constexpr const char* kRememberDeletes = "tarn.remember.deletes";
inline constexpr const char* kMetastore = "tarn.metastore";
inline constexpr const char* kMetastoreTable = "tarn.metastore.table";
inline constexpr const char* kUpgrade = "tarn.upgrade";
inline constexpr const char* kPrecombineField = "hoodie.table.precombine.field";
inline constexpr const char* kPayloadClass = "hoodie.compaction.payload.class";
inline constexpr const char* kKeyGeneratorClass = "hoodie.table.keygenerator.class";
}  // namespace key

enum class KeyGenerator : std::uint8_t { Simple, Complex, NonPartitioned, Timestamp, Custom, Other };

// When the winning row takes a column from the losing one.
enum class PartialMode : std::uint8_t { Never, WhereNull, WhereUnavailable };

struct MergeConfig {
  PartialMode partial = PartialMode::Never;
  std::string unavailable_value;
  std::string delete_field;  // A row whose `delete_field` equals `delete_marker` is a delete.
  std::string delete_marker;
  bool stamps_from_latest = false;  // PartialUpdateAvroPayload takes the meta columns even from a late record.
  std::string custom_code;          // Names the Java code that merges this table's rows, if any does.
};

struct TableConfig {
  // Throws Unsupported for a table that cannot be read at all.
  explicit TableConfig(Properties from);

  std::string get(const std::string& name, const std::string& fallback = "") const;
  bool flag(const std::string& name, bool fallback) const;
  std::int64_t number(const std::string& name, std::int64_t fallback) const;

  // Logs named after their slice, with blocks of several instants, may exist.
  bool has_old_logs() const { return initial_version < 8; }

  bool lists_metadata_table() const {
    return !get(key::kMetadataPartitions, get(key::kMetadataPartitionsInflight)).empty();
  }

  // Whether Hudi's own writers may write while tarn does.
  bool is_shared() const { return get(key::kWriters) == "shared"; }

  bool has_orc_base() const;
  bool has_global_keys() const;  // Whether a key is unique across partitions.

  // An IANA name. Empty where the timeline is in a local time that nobody has named.
  std::string timeline_zone() const;

  Properties properties;
  int version = 0;
  int initial_version = 0;
  TableType type = TableType::CopyOnWrite;
  std::string timeline_folder;  // These two are relative to the table.
  std::string archive_folder;
  std::vector<std::string> key_fields;
  std::vector<std::string> ordering_fields;  // Empty under commit-time ordering.
  std::vector<std::string> partition_fields;
  std::vector<bool> partition_is_plain;  // Whether the folder spells the field's own value, and not a formatted time.
  KeyGenerator key_generator = KeyGenerator::Simple;
  bool has_meta_fields = true;
  bool hive_style = false;
  bool url_encode = false;
  MergeConfig merge;
};

// Whether the id is that of one of Hudi's own record mergers, or empty.
bool is_own_merge_strategy(std::string_view id);

inline constexpr const char* kPropertiesFile = ".hoodie/hoodie.properties";

// Null if there is no table at `table_path`.
std::shared_ptr<const TableConfig> read_config(storage::Storage& storage, const std::string& table_path);

// The file's text, with its checksum.
std::string format_config(Properties properties);

}  // namespace tarn::timeline
