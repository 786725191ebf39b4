#include "table/hudi_options.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "timeline/config.h"

namespace tarn::table {
namespace {

namespace key = timeline::key;

enum class Part : std::uint8_t { Type, Key, Ordering, Partitioning, MergeMode, Payload, Strategy, KeyGenerator };

// By the name in lower case.
const std::map<std::string, Part>& parts() {
  static const std::map<std::string, Part> kParts = {
      {"type", Part::Type},
      {"hoodie.datasource.write.table.type", Part::Type},
      {"primarykey", Part::Key},
      {"hoodie.datasource.write.recordkey.field", Part::Key},
      {"orderingfields", Part::Ordering},
      {"precombinefield", Part::Ordering},
      {"hoodie.datasource.write.precombine.field", Part::Ordering},
      {"hoodie.datasource.write.partitionpath.field", Part::Partitioning},
      {"recordmergemode", Part::MergeMode},
      {"hoodie.write.record.merge.mode", Part::MergeMode},
      {"payloadclass", Part::Payload},
      {"hoodie.datasource.write.payload.class", Part::Payload},
      {"recordmergestrategyid", Part::Strategy},
      {"hoodie.datasource.write.keygenerator.class", Part::KeyGenerator}};
  return kParts;
}

std::optional<Part> part_of(const std::string& name) {
  static const std::map<std::string, Part> kStored = {{key::kType, Part::Type},
                                                      {key::kKeyFields, Part::Key},
                                                      {key::kOrderingFields, Part::Ordering},
                                                      {"hoodie.table.precombine.field", Part::Ordering},
                                                      {key::kPartitionFields, Part::Partitioning},
                                                      {"hoodie.compaction.payload.class", Part::Payload},
                                                      {"hoodie.record.merge.strategy.id", Part::Strategy},
                                                      {"hoodie.table.keygenerator.class", Part::KeyGenerator}};
  for (const auto* names : {&parts(), &kStored}) {
    if (const auto found = names->find(lower(name)); found != names->end()) return found->second;
  }
  return std::nullopt;
}

TableType to_type(const std::string& value) {
  const std::string type = lower(value);
  if (type == "mor" || type == "merge_on_read") return TableType::MergeOnRead;
  if (type == "cow" || type == "copy_on_write") return TableType::CopyOnWrite;
  fail(ErrorKind::Invalid, "type cannot be '{}': choose from mor, cow", value);
}

void set_fields(std::vector<std::string>& fields, const std::string& name, const std::string& value) {
  const std::vector<std::string> given = split_list(value);
  if (!fields.empty() && !std::ranges::equal(fields, given, equals_ignoring_case)) {
    fail(ErrorKind::Invalid, "{} is '{}', but the statement also gives {}", name, value, join(fields, ","));
  }
  fields = given;
}

std::string hudi_class(const std::string& value) {
  return value.starts_with("org.apache.hudi.") ? value.substr(value.rfind('.') + 1) : value;
}

// As Hudi itself converts these for table version 9.
void set_payload(const std::string& value, Properties& properties) {
  const std::string name = hudi_class(value);
  const bool by_event =
      name == "DefaultHoodieRecordPayload" || name == "EventTimeAvroPayload" || name == "PartialUpdateAvroPayload";
  const bool is_partial = name == "PartialUpdateAvroPayload" || name == "OverwriteNonDefaultsWithLatestAvroPayload";
  if (!by_event && !is_partial && name != "OverwriteWithLatestAvroPayload") {
    fail(ErrorKind::Unsupported, "the payload class {} merges rows in Java, which tarn cannot run", value);
  }
  if (!by_event) properties[key::kMergeMode] = "COMMIT_TIME_ORDERING";
  if (is_partial) properties[key::kPartialMode] = "IGNORE_DEFAULTS";
}

void apply(Part part, const std::string& name, const std::string& value, TableOptions& options,
           std::vector<std::string>& notices) {
  switch (part) {
    case Part::Type:
      options.type = to_type(value);
      return;
    case Part::Key:
      return set_fields(options.key, name, value);
    case Part::Ordering:
      return set_fields(options.order_by, name, value);
    case Part::Partitioning:
      return set_fields(options.partition_by, name, value);
    case Part::MergeMode:
      // With a payload class, CUSTOM only says to use it.
      if (!equals_ignoring_case(value, "CUSTOM")) options.properties[key::kMergeMode] = value;
      return;
    case Part::Payload:
      return set_payload(value, options.properties);
    case Part::Strategy:
      if (!timeline::is_own_merge_strategy(value))
        fail(ErrorKind::Unsupported, "the record merger {} is Java, which tarn cannot run", value);
      break;
    case Part::KeyGenerator: {
      const auto plain = {"SimpleKeyGenerator", "ComplexKeyGenerator", "NonpartitionedKeyGenerator"};
      if (std::ranges::count(plain, hudi_class(value)) == 0)
        fail(ErrorKind::Unsupported, "tarn cannot write keys from {}", value);
    }
  }
  notices.push_back(fmt::format("{} is ignored: the key, ordering and partition columns decide.", name));
}

}  // namespace

void apply_hudi_options(const Properties& given, TableOptions& options, std::vector<std::string>& notices) {
  for (const auto& [name, value] : given) {
    if (const auto part = part_of(name)) {
      apply(*part, name, value, options, notices);
    } else {
      options.properties[name] = value;
    }
  }
  if (options.key.empty() && !options.order_by.empty()) {
    notices.emplace_back("The ordering field is ignored, since the table has no key.");
    options.order_by.clear();
  }
  if (const auto mode = options.properties.find(key::kMergeMode);
      mode != options.properties.end() && lower(mode->second) == "commit_time_ordering" && !options.order_by.empty()) {
    notices.emplace_back("The ordering field is ignored, since the last commit wins under COMMIT_TIME_ORDERING.");
  }
  if (const auto index = options.properties.find(key::kIndexType);
      index != options.properties.end() && lower(index->second) == "bucket") {
    options.properties.try_emplace(key::kBucketCount, "256");  // Hudi's default.
  }
}

bool is_definition_option(const std::string& name) { return parts().contains(lower(name)); }

}  // namespace tarn::table
