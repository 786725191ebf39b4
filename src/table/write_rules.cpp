#include "table/write_rules.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "index/bucket.h"
#include "slice/slice_reader.h"
#include "table/consent.h"
#include "table/partitioner.h"
#include "timeline/instant_time.h"

namespace tarn::table {
namespace {

using Id = arrow::Type;
using timeline::TableConfig;
namespace key = timeline::key;

// Empty if there is none.
std::string unsupported_feature(const TableConfig& config) {
  if (!config.merge.custom_code.empty()) return config.merge.custom_code;
  if (config.merge.partial == timeline::PartialMode::WhereUnavailable)
    return "partial updates that fill unavailable values";
  if (!config.has_meta_fields) return "rows without meta fields (hoodie.populate.meta.fields)";
  if (config.flag("hoodie.table.multiple.base.file.formats.enable", false)) return "mixed base file formats";
  if (config.flag("hoodie.partition.metafile.use.base.format", false)) return "partition markers in a base file format";
  if (config.flag(key::kDropPartitionColumns, false)) return "files without their partition columns";
  if (config.key_generator == timeline::KeyGenerator::Other) return "keys from a custom key generator";
  if (std::ranges::count(config.partition_is_plain, false) > 0)
    return "partitions named by a formatted time, or by an unrecorded key generator";
  for (const char* index : {"hoodie.simple.index", "hoodie.bloom.index", "hoodie.record.index"}) {
    if (config.has_global_keys() && !config.flag(fmt::format("{}.update.partition.path", index), true))
      return "a global index that keeps a row in its first partition";
  }
  if (config.get("hoodie.index.bucket.engine", "SIMPLE") != "SIMPLE") return "consistent-hashing buckets";
  return "";
}

// Engines spell other types differently, so one row could get two keys.
void check_types(const arrow::Schema& schema, const std::vector<std::string>& names, const char* role) {
  for (const auto& field : slice::find_fields(schema, names, role)) {
    const Id::type id = field.type->id();
    const bool is_partition = role == std::string_view("partition");
    if (id == Id::STRING || id == Id::INT32 || id == Id::INT64 || id == Id::DATE32 || (is_partition && id == Id::BOOL))
      continue;
    fail(ErrorKind::Unsupported, "the {} field {} is of type {}; it must be a string, an integer{} or a date", role,
         field.name, field.type->ToString(), is_partition ? ", a boolean" : "");
  }
}

struct Sample {
  const timeline::FileSlice* slice = nullptr;
  slice::StringsPtr stored_keys;
  arrow::ArrayVector key_fields;
  arrow::ArrayVector partition_fields;

  bool is_spelt(const TableConfig& config, bool prefixed) const {
    return slice::record_keys(key_fields, config.key_fields, prefixed)->Equals(*stored_keys);
  }
};

// Some live rows from each of the first `limit` file groups that have any.
std::vector<Sample> sample_keys(Env& env, const timeline::Snapshot& snapshot, std::size_t limit) {
  constexpr std::int64_t kRows = 1000;
  const auto fields = slice::find_fields(*snapshot.schema->full, snapshot.config->key_fields, "key");
  const auto partitioning = slice::find_fields(*snapshot.schema->full, snapshot.config->partition_fields, "partition");
  std::vector<Sample> samples;
  for (const auto& [path, partition] : snapshot.partitions) {
    for (const auto& files : partition.slices) {
      const slice::SliceReader reader(env, snapshot, files, {});
      for (int part = 0; part < reader.part_count(); ++part) {
        const auto source = [&](const std::vector<int>& columns) {
          return reader.read(part, columns)->Slice(0, kRows)->columns();
        };
        const auto keys = slice::key_text(source({timeline::kRecordKey})[0]);
        if (keys->length() == 0) continue;
        samples.push_back({&files, keys, slice::read_fields(fields, source), slice::read_fields(partitioning, source)});
        break;
      }
      if (samples.size() == limit) return samples;
    }
  }
  return samples;
}

void check_partition(const timeline::Snapshot& snapshot, const Sample& sample) {
  for (const auto& path :
       partition_rows(*snapshot.config, sample.partition_fields, sample.stored_keys->length()).paths) {
    if (path.path == sample.slice->partition) continue;
    fail(ErrorKind::Unsupported, "{} is read-only: by its properties, rows stored in '{}' would belong in '{}'",
         snapshot.path, sample.slice->partition, path.path);
  }
}

void check_buckets(const timeline::Snapshot& snapshot, const std::vector<Sample>& samples) {
  const auto buckets = index::Buckets::of(*snapshot.config);
  if (!buckets) {
    const bool numbered = !samples.empty() && std::ranges::all_of(samples, [](const Sample& sample) {
      return index::Buckets::bucket_of_file(sample.slice->file_id).value_or(100'000) < 100'000;
    });
    if (!numbered) return;
    fail(ErrorKind::Invalid, "{} has a bucket index, whose size Hudi does not record: also set {}=BUCKET and {}",
         snapshot.path, key::kIndexType, key::kBucketCount);
  }
  for (const Sample& sample : samples) {
    for (const auto stored : *sample.stored_keys) {
      if (buckets->bucket_of_key(stored.value_or("")) == index::Buckets::bucket_of_file(sample.slice->file_id))
        continue;
      fail(ErrorKind::Invalid, "with {} buckets, the key '{}' would not be in its file group {}: check {} and {}",
           buckets->count(), stored.value_or(""), sample.slice->file_id, key::kBucketCount, key::kBucketFields);
    }
  }
}

}  // namespace

void check_writable(const TableConfig& config, const std::string& table_path) {
  const auto refuse = [&](ErrorKind kind, const std::string& why) {
    throw Error(kind, fmt::format("{} {}", table_path, why), {.table = table_path});
  };
  const std::string consent = fmt::format(
      "set {0} (tarn load --set {0}=solo, or ALTER TABLE ... SET TBLPROPERTIES ('{0}' = 'solo'))", key::kWriters);
  if (const std::string upgrade = config.get(key::kUpgrade); !upgrade.empty()) {
    refuse(ErrorKind::Conflict,
           fmt::format("is being upgraded. If that has stopped, finish it with tarn upgrade --to {}",
                       upgrade.substr(0, 1)));
  }
  if (const std::string feature = unsupported_feature(config); !feature.empty()) {
    refuse(ErrorKind::Unsupported, "is read-only: tarn cannot write " + feature);
  }
  if (config.get(key::kWriters) != "solo" && !config.is_shared()) {
    refuse(ErrorKind::Denied,
           "is read-only, since tarn did not create it. If no other engine writes it while tarn does, " + consent +
               ". If Spark or Flink does, choose shared");
  }
  if (lists_indexes(config)) {
    refuse(ErrorKind::Denied, fmt::format("lists indexes in its metadata table, which tarn does not maintain, so Spark "
                                          "would miss the commit's rows. To drop them, set {} again",
                                          key::kWriters));
  }
  for (const auto& [name, value] : config.is_shared() ? shared_settings(config) : Properties()) {
    if (config.get(name) != value)
      refuse(ErrorKind::Denied, fmt::format("is shared, but lacks {}={}. Set {} again", name, value, key::kWriters));
  }
  if (is_non_blocking(config) && (config.version < 8 || config.type != TableType::MergeOnRead ||
                                  config.get(key::kBucketCount).empty() || config.ordering_fields.empty())) {
    refuse(
        ErrorKind::Invalid,
        "cannot have non-blocking writers: they need merge-on-read, version 8 or later, buckets and an ordering field");
  }
  if (config.timeline_zone().empty()) {
    refuse(ErrorKind::Invalid, fmt::format("keeps its timeline in its writers' local time. Also set {} to their zone, "
                                           "such as UTC or Asia/Shanghai",
                                           key::kLocalZone));
  }
}

void check_writable(const timeline::Snapshot& snapshot) {
  const TableConfig& config = *snapshot.config;
  check_writable(config, snapshot.path);
  const arrow::Schema& schema = *snapshot.schema->data;
  if (schema.GetFieldIndex(timeline::kOperationColumn) >= 0) {
    fail(ErrorKind::Unsupported, "{} is read-only: tarn cannot write Flink's changelog mode", snapshot.path);
  }
  if (config.has_global_keys() && !config.get(key::kBucketCount).empty())
    fail(ErrorKind::Invalid, "buckets cannot keep keys unique across partitions");
  check_types(schema, config.key_fields, "key");
  check_types(schema, config.partition_fields, "partition");
  slice::rank_signature(slice::KeyReader(snapshot).ordering_types());
  timeline::to_wall_ms(0, config.timeline_zone());
  if (index::Buckets::of(config) && config.key_fields.empty()) fail(ErrorKind::Invalid, "a bucket index needs a key");
  for (const auto& field : split_list(config.get(key::kBucketFields))) {
    if (std::ranges::count(config.key_fields, field) > 0) continue;
    fail(ErrorKind::Invalid, "{} names {}, which is not a key field", key::kBucketFields, field);
  }
  if (config.number(key::kMaxFileSize, kDefaultMaxFileBytes) < kLeastMaxFileBytes) {
    fail(ErrorKind::Invalid, "{} is in bytes, and must be at least {}", key::kMaxFileSize, kLeastMaxFileBytes);
  }
}

bool learn_key_spelling(Env& env, const timeline::Snapshot& snapshot) {
  if (const auto known = slice::keys_are_prefixed(*snapshot.config)) return *known;
  if (snapshot.config->key_fields.empty()) return false;
  const auto samples = sample_keys(env, snapshot, 1);
  return samples.empty() || !samples[0].is_spelt(*snapshot.config, false);
}

void check_stored_keys(Env& env, const timeline::Snapshot& snapshot) {
  const std::string hashing = snapshot.path + "/.hoodie/.bucket_index/";
  for (const auto& entry : env.storage->list(hashing)) {
    if (env.storage->list(hashing + entry.name).empty()) continue;
    fail(ErrorKind::Unsupported, "{} is read-only: tarn cannot write consistent-hashing or per-partition buckets",
         snapshot.path);
  }
  if (snapshot.config->key_fields.empty()) return;
  const bool prefixed = learn_key_spelling(env, snapshot);
  const std::vector<Sample> samples = sample_keys(env, snapshot, 32);
  for (const Sample& sample : samples) {
    check_partition(snapshot, sample);
    if (sample.is_spelt(*snapshot.config, prefixed)) continue;
    fail(ErrorKind::Unsupported, "{} is read-only: keys such as '{}' are not spelt as its key fields ({}) imply",
         snapshot.path, sample.stored_keys->GetView(0), join(snapshot.config->key_fields, ","));
  }
  check_buckets(snapshot, samples);
}

}  // namespace tarn::table
