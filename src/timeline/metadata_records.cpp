#include "timeline/metadata_records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "format/avro_datum.h"
#include "format/hfile.h"
#include "format/log_block.h"
#include "timeline/json_fields.h"
#include "timeline/record_schemas.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;

constexpr const char* kSchemaKey = "schema";
constexpr const char* kFilesField = "filesystemMetadata";

format::HFile to_hfile(const FileSizes& files) {
  constexpr int kPartitionList = 1;
  constexpr int kFileList = 2;
  static const auto kType = format::avro::parse_schema(metadata_row_schema());
  format::HFile file{{{kSchemaKey, metadata_row_schema()}}};
  for (const auto& [key, sizes] : files) {
    Json entries = Json::object();
    for (const auto& [name, size_bytes] : sizes)
      entries[name] = {{"size", std::max<std::int64_t>(size_bytes, 0)}, {"isDeleted", size_bytes == kRemoved}};
    // Readers take the key from the cell.
    const Json row = {
        {"key", ""}, {"type", key == kAllPartitions ? kPartitionList : kFileList}, {kFilesField, std::move(entries)}};
    format::avro::encode_datum(*kType, row, file.cells[key]);
  }
  return file;
}

}  // namespace

void list_file(FileSizes& changes, const std::string& partition, const std::string& name, std::int64_t size_bytes) {
  changes[kAllPartitions][metadata_key(partition)] = 0;
  changes[metadata_key(partition)][name] = size_bytes;
}

std::string format_metadata_base(const FileSizes& files) {
  format::HFile file = to_hfile(files);
  file.info["minRecordKey"] = files.begin()->first;
  file.info["maxRecordKey"] = files.rbegin()->first;
  return format::write_hfile(file);
}

std::string format_metadata_log(const FileSizes& changes, const std::string& instant) {
  const std::string content = format::write_hfile(to_hfile(changes));
  const auto frame = format::frame_block(
      format::BlockType::HFile,
      {{format::HeaderKey::Instant, instant}, {format::HeaderKey::Schema, metadata_row_schema()}}, content.size());
  return frame.before + content + frame.after;
}

void apply_metadata_rows(std::string_view hfile, FileSizes& files) {
  format::HFile file = format::read_hfile(hfile);
  if (file.cells.empty()) return;
  const auto type = format::avro::parse_schema(file.info[kSchemaKey]);
  for (const auto& [key, bytes] : file.cells) {
    format::ByteReader in(bytes);
    const Json row = format::avro::decode_datum(*type, in);
    auto& sizes = files[key];
    for (const auto& [name, entry] : member(row, kFilesField).items()) {
      if (value_of<bool>(entry, "isDeleted")) {
        sizes.erase(name);
      } else {
        // A log that was appended to is listed again.
        sizes[name] = std::max(sizes[name], value_of<std::int64_t>(entry, "size"));
      }
    }
  }
}

}  // namespace tarn::timeline
