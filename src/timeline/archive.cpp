#include "timeline/archive.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_datum.h"
#include "format/columnar_file.h"
#include "format/log_block.h"

namespace tarn::timeline {
namespace {

using storage::join_path;

// A long-lived table's archive is far larger than any query should read.
constexpr std::int64_t kMaxParsedBytes = 32 << 20;

void add_commit(Archive& archive, const Instant& instant, CommitMetadata metadata) {
  archive.commits[instant.time] = std::make_shared<Commit>(instant, std::move(metadata));
}

void read_old_block(const format::LogBlock& block, Archive& archive) {
  if (block.type != format::BlockType::Avro) fail(ErrorKind::Corrupt, "an archive block is not readable");
  const auto type = format::avro::parse_schema(block.value(format::HeaderKey::Schema));
  for (auto& row : format::avro_block_rows(*block.content)) {
    const nlohmann::json entry = format::avro::decode_datum(*type, row);
    if (entry.value("actionState", "COMPLETED") != "COMPLETED") continue;
    for (const char* field : {"hoodieCommitMetadata", "hoodieReplaceCommitMetadata"}) {
      if (!entry.contains(field)) continue;
      add_commit(archive, {entry.at("commitTime"), "", entry.at("actionType"), State::Completed},
                 commit_from_json(entry.at(field)));
    }
  }
}

// Hudi never reads a version 6 archive for a query, and owners prune it by hand. So only its newest unbroken run of
// files is believed: past a gap, a file that is gone may have been replaced by a commit that is gone too.
Archive read_old_archive(storage::Storage& storage, const std::string& folder) {
  Archive archive;
  std::int64_t total_bytes = 0;
  std::optional<std::int64_t> previous;
  for (const auto& [number, name] : numbered_files(storage, folder, kOldArchivePrefix)) {
    archive.is_cut = true;
    if (previous && number < *previous - 1) break;
    previous = number;
    Archive part;
    try {
      const auto bytes = storage.map(join_path(folder, name));
      total_bytes += bytes->size();
      if (total_bytes > kMaxParsedBytes) break;
      for (const auto& block : format::read_log_blocks(bytes)) read_old_block(block, part);
    } catch (const std::exception&) {
      break;
    }
    archive.commits.merge(part.commits);
    archive.is_cut = number > 1;
  }
  return archive;
}

class HistoryReader {
 public:
  void read(const format::InputFile& input) {
    const auto file = format::ColumnarFile::open_parquet(input);
    if (unwrap(input->GetSize()) > kMaxParsedBytes / 4) budget_bytes_ = 0;
    for (int part = file->part_count() - 1; part >= 0; --part) {
      const auto column = [&](const char* name) {
        const int index = file->schema()->GetFieldIndex(name);
        if (index < 0 || !arrow::is_binary_like(file->schema()->field(index)->type()->id())) {
          fail(ErrorKind::Corrupt, "it has no column {}", name);
        }
        return std::static_pointer_cast<arrow::BinaryArray>(file->read(input, part, {index})[0]);
      };
      const auto times = column("instantTime");
      const auto completions = column("completionTime");
      const auto actions = column("action");
      const auto metadata = budget_bytes_ > 0 ? column("metadata") : nullptr;
      for (std::int64_t row = times->length() - 1; row >= 0; --row) {
        const Instant instant{times->GetString(row), completions->GetString(row), actions->GetString(row),
                              State::Completed};
        if (!instant.is_write()) continue;
        archive_.completions[instant.time] = instant.completed;
        if (budget_bytes_ <= 0 || metadata->value_length(row) == 0) continue;
        budget_bytes_ -= metadata->value_length(row);
        add_commit(archive_, instant, parse_commit(metadata->GetView(row)));
      }
    }
  }

  Archive finish() { return std::move(archive_); }

 private:
  Archive archive_;
  std::int64_t budget_bytes_ = kMaxParsedBytes;
};

}  // namespace

// The numbers that follow `prefix` in the folder's file names, with those names, greatest first.
std::vector<std::pair<std::int64_t, std::string>> numbered_files(storage::Storage& storage, const std::string& folder,
                                                                 std::string_view prefix) {
  std::vector<std::pair<std::int64_t, std::string>> files;
  for (const auto& entry : storage.list(folder)) {
    if (!entry.name.starts_with(prefix)) continue;
    if (const auto number = parse_integer(split(entry.name.substr(prefix.size()), '_')[0])) {
      files.emplace_back(*number, entry.name);
    }
  }
  std::ranges::sort(files, std::greater<>());
  return files;
}

std::vector<std::string> history_files(storage::Storage& storage, const std::string& folder) {
  const auto manifests = numbered_files(storage, folder, "manifest_");
  if (manifests.empty()) return {};
  const auto version = parse_integer(trim(storage.read_if_present(join_path(folder, "_version_")).value_or("")));
  const std::string path = join_path(folder, version ? fmt::format("manifest_{}", *version) : manifests[0].second);
  return reading(path, [&] {
    std::vector<std::string> names;
    const auto manifest = nlohmann::json::parse(storage.read(path));
    for (const auto& file : manifest.at("files")) names.push_back(file.at("fileName"));
    std::ranges::sort(names, std::greater<>());
    return names;
  });
}

std::string Archive::last_write() const {
  return std::max(completions.empty() ? "" : completions.rbegin()->first,
                  commits.empty() ? "" : commits.rbegin()->first);
}

Archive read_archive(storage::Storage& storage, const std::string& table_path, const TableConfig& config) {
  const std::string folder = join_path(table_path, config.archive_folder);
  if (config.version < 8) return read_old_archive(storage, folder);
  HistoryReader reader;
  for (const auto& name : history_files(storage, folder)) {
    const std::string path = join_path(folder, name);
    reading(path, [&] { reader.read(storage.open(path)); });
  }
  return reader.finish();
}

}  // namespace tarn::timeline
