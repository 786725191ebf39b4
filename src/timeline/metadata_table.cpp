#include "timeline/metadata_table.h"

#include <arrow/array.h>
#include <arrow/buffer.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_datum.h"
#include "format/delete_block.h"
#include "format/log_block.h"
#include "timeline/commit_metadata.h"
#include "timeline/json_fields.h"
#include "timeline/snapshot_loader.h"

namespace tarn::timeline {
namespace {

using format::BlockType;
using format::HeaderKey;
using storage::join_path;

void apply_block(const format::LogBlock& block, FileSizes& files) {
  const std::string_view content(*block.content);
  if (block.type == BlockType::HFile) return apply_metadata_rows(content, files);
  if (block.type != BlockType::Delete) fail(ErrorKind::Unsupported, "it has a block that is not an HFile");
  const format::DeleteList deletes = format::decode_deletes(content, {});
  for (const auto key : *deletes.keys) files.erase(std::string(key.value_or("")));
}

FileSizes files_written(std::string_view commit) {
  FileSizes changes;
  const nlohmann::json record = commit_to_json(commit);
  for (const auto& [partition, stats] : member(record, "partitionToWriteStats").items()) {
    for (const auto& stat : stats) {
      list_file(changes, partition, storage::file_name(value_of<std::string>(stat, "path")),
                value_of<std::int64_t>(stat, "fileSizeInBytes"));
      for (const auto& [path, size_bytes] : member(stat, "cdcStats").items())
        list_file(changes, partition, storage::file_name(path), size_bytes);
    }
  }
  return changes;
}

FileSizes files_cleaned(std::string_view result) {
  FileSizes changes;
  const nlohmann::json record = format::avro::read_container(result);
  for (const auto& [partition, cleaned] : member(record, "partitionMetadata").items()) {
    for (const auto& name : member(cleaned, "deletePathPatterns")) changes[metadata_key(partition)][name] = kRemoved;
  }
  return changes;
}

// Another engine's attempt at the same compaction came as far as listing its own files.
void unlist_earlier_attempt(const FileSizes& listed, const std::string& time, FileSizes& changes) {
  for (const auto& [key, sizes] : listed) {
    for (const auto& [name, size_bytes] : sizes) {
      const auto file = key == kAllPartitions ? std::nullopt : parse_file_name(name);
      if (file && !file->is_log && file->instant == time) changes[key].try_emplace(name, kRemoved);
    }
  }
}

}  // namespace

MetadataTable::MetadataTable(storage::Storage& storage, const std::string& table_path, int version)
    : storage_(&storage),
      path_(join_path(table_path, kMetadataFolder)),
      layout_({{key::kVersion, std::to_string(version)}}),
      timeline_(Timeline::list(storage, join_path(path_, layout_.timeline_folder))) {
  for (storage::Entry& entry : storage.list(file_path(""))) {
    if (auto file = parse_file_name(entry.name)) files_.push_back({std::move(*file), std::move(entry.name)});
  }
  std::ranges::sort(files_, {}, [](const File& file) { return std::tie(file.instant, file.log_version, file.token); });
}

std::optional<MetadataTable> MetadataTable::open(storage::Storage& storage, const std::string& table_path,
                                                 const TableConfig& config) {
  if (std::ranges::count(split_list(config.get(key::kMetadataPartitions)), kFilesPartition) == 0) return std::nullopt;
  MetadataTable table(storage, table_path, config.version);
  if (table.timeline_.instants().empty() || table.files_.empty()) return std::nullopt;
  return table;
}

std::string MetadataTable::file_path(const std::string& name) const {
  return join_path(join_path(path_, kFilesPartition), name);
}

std::string MetadataTable::relative_path(const std::string& name) {
  return fmt::format("{}/{}/{}", kMetadataFolder, kFilesPartition, name);
}

// Before version 8 a log is named after its slice. Since, it belongs to the slice in which its commit completed.
std::string MetadataTable::position_of(const File& file) const {
  const Instant* instant = file.is_log && layout_.version >= 8 ? timeline_.find(file.instant) : nullptr;
  return instant == nullptr ? file.instant : instant->position();
}

FileSlice MetadataTable::slice(const std::string& until) const {
  FileSlice slice{kFilesPartition, files_.back().file_id};
  for (const File& file : files_) {
    if (!file.is_log && file.instant < until && timeline_.is_committed(file.instant))
      slice.base = {file.name, file.instant};
  }
  for (const File& file : files_) {
    const std::string position = position_of(file);
    if (file.is_log && position < until && (!slice.base || position >= slice.base->instant))
      slice.logs.push_back({file.name, file.instant});
  }
  return slice;
}

FileSizes MetadataTable::read(const FileSlice& slice, const Timeline& data) const {
  FileSizes files;
  if (slice.base) {
    const std::string path = file_path(slice.base->name);
    reading(path, [&] { apply_metadata_rows(storage_->read(path), files); });
  }
  std::vector<std::pair<std::string, format::LogBlock>> blocks;
  for (const DataFile& log : slice.logs) {
    const std::string path = file_path(log.name);
    for (format::LogBlock& block : reading(path, [&] { return format::read_log_blocks(storage_->map(path)); })) {
      const std::string_view time = block.value(HeaderKey::Instant);
      const Instant* own = data.find(time);
      const bool counts = timeline_.is_committed(time) && (own == nullptr || own->is_completed());
      if (block.type == BlockType::Command) {
        std::erase_if(blocks, [&](const auto& earlier) {
          return earlier.second.value(HeaderKey::Instant) == block.value(HeaderKey::TargetInstant);
        });
      } else if (block.type == BlockType::Corrupt) {
        // A failed write leaves one, but a committed one would take files off the listing for good.
        if (counts && !time.empty() && layout_.version >= 8) fail(ErrorKind::Corrupt, "{} is damaged", path);
      } else if (counts && block.value(HeaderKey::CompactedInstants).empty()) {
        blocks.emplace_back(path, std::move(block));
      }
    }
  }
  for (const auto& entry : blocks) reading(entry.first, [&] { apply_block(entry.second, files); });
  return files;
}

std::string MetadataTable::next_log_name(const std::string& time) const {
  const FileSlice latest = slice();
  if (layout_.version >= 8) return log_file_name(latest.file_id, time);
  std::string start = latest.is_empty() ? time : latest.instant();
  for (const Instant& instant : timeline_.instants()) {
    if (instant.action == "compaction") start = std::max(start, instant.time);
  }
  int version = 0;
  for (const File& file : files_) version = std::max(version, file.instant == start ? file.log_version : 0);
  return fmt::format(".{}_{}.log.{}_{}", latest.file_id, start, version + 1, kPlainToken);
}

Publication MetadataTable::instant_file(Instant instant, State state, std::string bytes,
                                        const StepContext& step) const {
  Publication file = StepContext{layout_, timeline_, step.time}.file(std::move(instant), state, std::move(bytes));
  file.path = join_path(kMetadataFolder, file.path);
  return file;
}

std::vector<Publication> MetadataTable::commit(const std::string& time, const FileSizes& changes,
                                               const StepContext& step) const {
  const std::string name = next_log_name(time);
  Publication log{relative_path(name), format_metadata_log(changes, time)};
  const WriteStat stat{kFilesPartition, files_.back().file_id, name, std::ssize(log.bytes), std::ssize(changes)};
  const auto metadata = [&](std::vector<WriteStat> stats) {
    return format_commit({"UPSERT_PREPPED", std::move(stats), {}, {{kWriterKey, TARN_VERSION}}}, false,
                         layout_.version);
  };
  const Instant own{.time = time, .action = "deltacommit"};
  return {std::move(log), instant_file(own, State::Requested, "", step),
          instant_file(own, State::Inflight, metadata({}), step),
          instant_file(own, State::Completed, metadata({stat}), step)};
}

FileSizes vanished_files(const FileSizes& listed, const Listing& stored) {
  FileSizes changes;
  for (const auto& [key, sizes] : listed) {
    if (key == kAllPartitions) continue;
    const auto names = stored.find(key == "." ? "" : key);
    for (const auto& [name, size_bytes] : sizes) {
      if (names == stored.end() || !std::ranges::binary_search(names->second, name)) changes[key][name] = kRemoved;
    }
  }
  return changes;
}

std::vector<Publication> mirror_in_metadata(Env& env, const std::string& table_path, const StepContext& step,
                                            const std::vector<Publication>& files) {
  // No step completes more than one instant, and that comes first.
  const Publication& first = files.front();
  const std::string name = storage::file_name(first.path);
  const std::string action = name.substr(name.rfind('.') + 1);
  const bool is_undoing = action == "rollback" || action == "restore";
  if (storage::parent_path(first.path) != step.config.timeline_folder ||
      !(is_undoing || action == "clean" || action.ends_with("commit")))
    return {};
  const auto table = MetadataTable::open(*env.storage, table_path, step.config);
  if (!table) return {};
  const std::string time = name.substr(0, name.find_first_of("_."));
  const bool is_taken = table->timeline().find(time) != nullptr;
  FileSizes changes;
  if (is_undoing) {
    // A write that failed before its commit step has listed nothing.
    const auto victims = member(format::avro::read_container(first.bytes), "commitsRollback");
    if (action == "rollback" && table->timeline().find(victims.at(0).get<std::string>()) == nullptr) return {};
    const FileSizes listed = table->read(table->slice(), step.timeline);
    changes = vanished_files(listed, list_data_files(env, table_path));
  } else {
    changes = action == "clean" ? files_cleaned(first.bytes) : files_written(first.bytes);
  }
  if (is_taken && action == "commit") {
    const Timeline others = step.timeline.without([&](const Instant& instant) { return instant.time == time; });
    unlist_earlier_attempt(table->read(table->slice(), others), time, changes);
  }
  // Under the instant's own time, the changes count only once it has completed.
  return changes.empty() ? std::vector<Publication>() : table->commit(is_taken ? step.time : time, changes, step);
}

}  // namespace tarn::timeline
