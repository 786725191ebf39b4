#include "timeline/archive_writer.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/builder.h>
#include <arrow/table.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_datum.h"
#include "format/columnar_file.h"
#include "format/log_block.h"
#include "format/parquet_writer.h"
#include "timeline/archive.h"
#include "timeline/json_fields.h"
#include "timeline/record_schemas.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;
using storage::join_path;
using Visit = std::function<void(const ArchivedInstants&)>;

constexpr std::size_t kMergeWidth = 10;
constexpr std::int64_t kMaxMergedBytes = 64 << 20;
constexpr std::size_t kRowGroupBytes = 8 << 20;
constexpr std::int64_t kKeptManifests = 3;

// Where a version 6 entry holds the record of each action. Null for one whose record is not kept.
const char* entry_field(const Instant& instant) {
  if (instant.action == "replacecommit") return "hoodieReplaceCommitMetadata";
  if (instant.action == "clean") return "hoodieCleanMetadata";
  if (instant.action == "rollback") return "hoodieRollbackMetadata";
  return instant.is_write() ? "hoodieCommitMetadata" : nullptr;
}

std::string encode_old_file(const ArchivedInstants& instants) {
  static const auto kType = format::avro::parse_schema(archive_entry_schema());
  std::string content = format::avro_content_prefix(instants.size());
  for (const auto& [instant, metadata, plan] : instants) {
    Json entry = {{"commitTime", instant.time},
                  {"actionType", instant.action},
                  {"actionState", "COMPLETED"},
                  {"stateTransitionTime", instant.position()}};
    if (const char* field = entry_field(instant); field != nullptr && !metadata.empty())
      entry[field] = commit_to_json(metadata);
    if (instant.is_write() && !metadata.empty()) {
      Json& commit = entry[entry_field(instant)];
      commit = Json::parse(convert_commit(commit, instant.action == "replacecommit", 6));
    }
    std::string row;
    format::avro::encode_datum(*kType, entry, row);
    format::put_big32(content, row.size());
    content += row;
  }
  const auto frame = format::frame_block(format::BlockType::Avro, {{format::HeaderKey::Schema, archive_entry_schema()}},
                                         content.size());
  return frame.before + content + frame.after;
}

void read_old_file(const std::shared_ptr<arrow::Buffer>& bytes, const Visit& visit) {
  ArchivedInstants instants;
  for (const format::LogBlock& block : format::read_log_blocks(bytes)) {
    // Hudi passes over what a failed archival left.
    if (block.type != format::BlockType::Avro) continue;
    const auto type = format::avro::parse_schema(block.value(format::HeaderKey::Schema));
    for (auto& row : format::avro_block_rows(*block.content)) {
      const Json entry = format::avro::decode_datum(*type, row);
      if (entry.value("actionState", "COMPLETED") != "COMPLETED") continue;
      const Instant instant{entry.at("commitTime"), "", entry.at("actionType"), State::Completed};
      std::string& metadata = instants.emplace_back(instant).metadata;
      const char* field = entry_field(instant);
      if (field == nullptr || !entry.contains(field)) continue;
      const std::string& schema = instant.action == "clean" ? clean_result_schema() : rollback_result_schema();
      metadata = instant.is_write() ? entry.at(field).dump() : format::avro::write_container(schema, entry.at(field));
    }
  }
  if (!instants.empty()) visit(instants);
}

const std::shared_ptr<arrow::Schema>& history_schema() {
  static const auto kSchema =
      arrow::schema({arrow::field("instantTime", arrow::utf8()), arrow::field("completionTime", arrow::utf8()),
                     arrow::field("action", arrow::utf8()), arrow::field("metadata", arrow::binary()),
                     arrow::field("plan", arrow::binary()), arrow::field("version", arrow::int32())});
  return kSchema;
}

void read_history_file(const format::InputFile& input, const Visit& visit) {
  const auto file = format::ColumnarFile::open_parquet(input);
  for (int part = 0; part < file->part_count(); ++part) {
    ArchivedInstants instants(file->part_rows(part), {{.state = State::Completed}});
    for (int column = 0; column < 5; ++column) {
      const int index = file->schema()->GetFieldIndex(history_schema()->field(column)->name());
      if (index < 0 || !arrow::is_binary_like(file->schema()->field(index)->type()->id()))
        fail(ErrorKind::Corrupt, "it has no column {}", history_schema()->field(column)->name());
      const auto values = std::static_pointer_cast<arrow::BinaryArray>(file->read(input, part, {index})[0]);
      for (std::int64_t row = 0; row < values->length(); ++row) {
        auto& [instant, metadata, plan] = instants[row];
        *std::array{&instant.time, &instant.completed, &instant.action, &metadata, &plan}.at(column) =
            values->GetString(row);
      }
    }
    if (!instants.empty()) visit(instants);
  }
}

class HistoryFile {
 public:
  void add(const ArchivedInstants& instants) {
    for (const auto& [instant, metadata, plan] : instants) {
      first_ = first_.empty() ? instant.time : std::min(first_, instant.time);
      last_ = std::max(last_, instant.time);
      check(texts_[0].Append(instant.time));
      check(texts_[1].Append(instant.position()));
      check(texts_[2].Append(instant.action));
      const bool is_json = instant.is_write() && metadata.starts_with('{');
      check(metadata_.Append(is_json ? convert_commit(commit_to_json(metadata), instant.action == "replacecommit", 8)
                                     : metadata));
      check(plan.empty() ? plans_.AppendNull() : plans_.Append(plan));
      check(versions_.Append(1));
      if (std::cmp_greater(metadata_.value_data_length(), kRowGroupBytes)) flush();
    }
  }

  std::string name(int level) const { return fmt::format("{}_{}_{}.parquet", first_, last_, level); }

  std::string finish() {
    if (versions_.length() > 0) flush();
    writer_.close();
    return std::move(bytes_);
  }

 private:
  class Output : public storage::OutputFile {
   public:
    explicit Output(std::string& bytes) : bytes_(&bytes) {}
    void append(std::string_view more) override { bytes_->append(more); }
    void close() override {}

   private:
    std::string* bytes_;
  };

  void flush() {
    const auto rows = arrow::Table::Make(
        history_schema(), {unwrap(texts_[0].Finish()), unwrap(texts_[1].Finish()), unwrap(texts_[2].Finish()),
                           unwrap(metadata_.Finish()), unwrap(plans_.Finish()), unwrap(versions_.Finish())});
    writer_.add_row_group(format::encode_chunks(*rows), rows->num_rows());
  }

  std::string first_;
  std::string last_;
  std::array<arrow::StringBuilder, 3> texts_;
  arrow::BinaryBuilder metadata_;
  arrow::BinaryBuilder plans_;
  arrow::Int32Builder versions_;
  std::string bytes_;
  format::ParquetWriter writer_{std::make_unique<Output>(bytes_), format::empty_footer(history_schema(), {})};
};

std::map<std::string, std::int64_t> read_manifest(storage::Storage& storage, const std::string& path) {
  return reading(path, [&] {
    std::map<std::string, std::int64_t> sizes;
    const Json manifest = Json::parse(storage.read(path));
    for (const Json& file : manifest.at("files")) sizes[file.at("fileName")] = file.at("fileLen");
    return sizes;
  });
}

}  // namespace

void read_archived_instants(storage::Storage& storage, const std::string& table_path, const TableConfig& config,
                            const Visit& visit) {
  const std::string folder = join_path(table_path, config.archive_folder);
  std::vector<std::string> names = config.version < 8 ? std::vector<std::string>() : history_files(storage, folder);
  for (const auto& [number, name] : numbered_files(storage, folder, kOldArchivePrefix)) {
    if (config.version < 8) names.push_back(name);
  }
  std::ranges::reverse(names);
  for (const std::string& name : names) {
    const std::string path = join_path(folder, name);
    reading(path, [&] {
      config.version < 8 ? read_old_file(storage.map(path), visit) : read_history_file(storage.open(path), visit);
    });
  }
}

ArchiveWriter::ArchiveWriter(storage::Storage& storage, const std::string& table_path, const TableConfig& config)
    : storage_(&storage),
      relative_folder_(config.archive_folder),
      folder_(join_path(table_path, relative_folder_)),
      version_(config.version) {
  const auto files = numbered_files(storage, folder_, version_ < 8 ? kOldArchivePrefix : "manifest_");
  if (files.empty()) return;
  number_ = files[0].first;
  if (version_ >= 8) sizes_ = read_manifest(storage, join_path(folder_, files[0].second));
}

void ArchiveWriter::add_file(const std::string& name, std::string bytes) {
  files_.push_back({join_path(relative_folder_, name), std::move(bytes), true});
}

void ArchiveWriter::add(const ArchivedInstants& instants) {
  if (version_ < 8) return add_file(fmt::format("{}{}_1-0-1", kOldArchivePrefix, ++number_), encode_old_file(instants));
  HistoryFile file;
  file.add(instants);
  add_file(file.name(0), file.finish());
  sizes_[file.name(0)] = std::ssize(files_.back().bytes);
}

void ArchiveWriter::merge_level() {
  constexpr int kLevels = 9;
  for (int level = 0; level < kLevels; ++level) {
    std::vector<std::string> names;
    std::int64_t bytes = 0;
    for (const auto& [name, size_bytes] : sizes_) {
      if (!name.ends_with(fmt::format("_{}.parquet", level)) || names.size() == kMergeWidth) continue;
      names.push_back(name);
      bytes += size_bytes;
    }
    if (names.size() < kMergeWidth || bytes > kMaxMergedBytes) continue;
    HistoryFile merged;
    for (const std::string& name : names) {
      const std::string path = join_path(folder_, name);
      reading(path, [&] {
        read_history_file(storage_->open(path), [&](const ArchivedInstants& some) { merged.add(some); });
      });
      sizes_.erase(name);
    }
    add_file(merged.name(level + 1), merged.finish());
    sizes_[merged.name(level + 1)] = std::ssize(files_.back().bytes);
    return;
  }
}

std::vector<Publication> ArchiveWriter::finish() {
  if (files_.empty()) return {};
  make_durable_directory(*storage_, folder_);
  if (version_ >= 8) {
    Json files = Json::array();
    for (const auto& [name, size_bytes] : sizes_) files.push_back({{"fileName", name}, {"fileLen", size_bytes}});
    add_file(fmt::format("manifest_{}", ++number_), Json{{"files", files}}.dump());
    add_file("_version_", std::to_string(number_));
  }
  return std::move(files_);
}

void ArchiveWriter::remove_obsolete() const {
  if (version_ < 8) return;
  std::set<std::string> kept;
  for (const auto& [number, name] : numbered_files(*storage_, folder_, "manifest_")) {
    const auto files = read_manifest(*storage_, join_path(folder_, name));
    const bool is_old = number <= number_ - kKeptManifests;
    for (const auto& [file, size_bytes] : files) {
      if (!is_old) kept.insert(file);
      if (!kept.contains(file)) remove_with_checksum(*storage_, join_path(folder_, file));
    }
    if (is_old) remove_with_checksum(*storage_, join_path(folder_, name));
  }
}

}  // namespace tarn::timeline
