#include "sql/statements/partitions.h"

#include <arrow/array.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "slice/key_reader.h"
#include "slice/record_key.h"
#include "sources/convert.h"

namespace tarn::sql {

PartitionValues partition_values(const timeline::Snapshot& snapshot, const PartitionSpec& spec, bool needs_values) {
  const std::vector<std::string>& fields = snapshot.config->partition_fields;
  PartitionValues values;
  for (const PartitionValue& item : spec) {
    const auto name = std::ranges::find_if(
        fields, [&](const std::string& field) { return equals_ignoring_case(field, item.column); });
    if (name == fields.end()) {
      fail(ErrorKind::Invalid, "{} is not a partition column; the table has {}", item.column,
           fields.empty() ? "none" : join(fields, ", "));
    }
    if (!item.is_given && needs_values) fail(ErrorKind::Invalid, "the partition column {} needs a value", *name);
    if (!item.is_given) continue;
    const auto type = slice::find_fields(*snapshot.schema->data, {*name}, "partition")[0].type;
    sources::Converted value{slice::nulls(type, 1)};
    if (item.text) value = sources::convert(slice::repeat_text(*item.text, 1), type, {});
    if (!value.problems.empty())
      fail(ErrorKind::Invalid, "the partition column {}: {}", *name, value.problems[0].reason);
    if (!values.emplace(*name, value.array).second)
      fail(ErrorKind::Invalid, "the partition column {} is given twice", *name);
  }
  return values;
}

std::vector<std::string> matching_partitions(const timeline::Snapshot& snapshot, const PartitionValues& values) {
  const std::vector<std::string>& fields = snapshot.config->partition_fields;
  std::map<std::size_t, std::string> wanted;
  for (const auto& [name, value] : values) {
    const auto text = (*slice::key_text(value))[0] ? slice::key_text(value)->GetString(0) : "";
    wanted[std::ranges::find(fields, name) - fields.begin()] = text == slice::kDefaultPartition ? "" : text;
  }
  std::vector<std::string> paths;
  for (const auto& [path, partition] : snapshot.partitions) {
    const auto texts = slice::partition_texts(*snapshot.config, path);
    const auto matches = [&](const auto& field) {
      if (!texts[field.first])
        fail(ErrorKind::Unsupported, "the folder {} does not tell its value of {}", path, fields[field.first]);
      return texts[field.first] == field.second;
    };
    if (!partition.slices.empty() && std::ranges::all_of(wanted, matches)) paths.push_back(path);
  }
  return paths;
}

}  // namespace tarn::sql
