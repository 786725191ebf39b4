#include "slice/log_blocks.h"

#include <arrow/array.h>
#include <arrow/io/memory.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_rows.h"
#include "format/columnar_file.h"
#include "format/delete_block.h"
#include "slice/base_file.h"
#include "slice/log_checksum.h"
#include "timeline/file_name.h"

namespace tarn::slice {
namespace {

using format::BlockType;
using format::HeaderKey;

struct BlockSchema {
  format::avro::TypePtr type;
  std::shared_ptr<arrow::Schema> columns;
};

std::shared_ptr<const BlockSchema> block_schema(Env& env, std::string_view json) {
  const std::string key = fmt::format("block-schema {}", json);
  auto schema = env.cache.find<BlockSchema>(key);
  if (!schema) {
    const auto type = format::avro::parse_schema(json);
    schema = std::make_shared<BlockSchema>(type, format::avro::to_arrow(*type));
    env.cache.put(key, schema, json.size() * 8);
  }
  return schema;
}

void verify_checksum(const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
                     const timeline::DataFile& log, std::string_view bytes) {
  const auto name = timeline::parse_file_name(log.name);
  const auto commit = snapshot.commits.find(name ? name->writer() : log.instant);
  if (commit == snapshot.commits.end() || log.size_bytes < 0) return;
  const Properties& recorded = commit->second->metadata.extra;
  const auto expected = recorded.find(LogChecksum::metadata_key(slice.partition, slice.file_id));
  if (expected == recorded.end()) return;
  LogChecksum checksum;
  checksum.add(bytes);
  if (checksum.text() != expected->second) fail(ErrorKind::Corrupt, "it does not match the checksum in its commit");
}

}  // namespace

// One data block, opened.
class LogBlocks::Data {
 public:
  Data(const LogBlocks& owner, const Block& block) {
    std::shared_ptr<arrow::Schema> stored;
    if (block.stored.type == BlockType::Avro) {
      schema_ = block_schema(*owner.env_, block.stored.value(HeaderKey::Schema));
      avro_rows_ = format::avro_block_rows(*block.stored.content);
      stored = schema_->columns;
    } else {
      input_ = std::make_shared<arrow::io::BufferReader>(block.stored.content);
      parquet_ = format::ColumnarFile::open_parquet(input_);
      stored = parquet_->schema();
    }
    map_ = std::make_unique<ColumnMap>(*owner.snapshot_, owner.slice_->partition, block.instant(), stored);
  }

  // All rows, if none are given.
  arrow::ArrayVector read(const std::vector<int>& columns, std::optional<std::span<const std::uint32_t>> rows) const {
    const std::int64_t all = parquet_ ? parquet_->rows() : std::ssize(avro_rows_);
    if (rows && std::ranges::any_of(*rows, [&](std::uint32_t row) { return row >= all; })) format::fail_truncated();
    return map_->read(columns, rows ? std::ssize(*rows) : all, [&](const std::vector<int>& stored) {
      return parquet_ ? read_parquet(stored, rows) : read_avro(stored, rows);
    });
  }

 private:
  arrow::ArrayVector read_avro(const std::vector<int>& stored,
                               std::optional<std::span<const std::uint32_t>> rows) const {
    std::vector<format::ByteReader> cursors;
    if (rows) {
      cursors.reserve(rows->size());
      for (const std::uint32_t row : *rows) cursors.push_back(avro_rows_[row]);
    } else {
      cursors = avro_rows_;
    }
    arrow::ArrayVector arrays = format::avro::decode_rows(*schema_->type, stored, cursors);
    // Other engines' logs have no checksum, and readers downstream trust that text is UTF-8.
    for (const auto& array : arrays) {
      if (!arrow::is_primitive(array->type_id()) && !arrow::is_decimal(array->type_id())) check(array->ValidateFull());
    }
    return arrays;
  }

  arrow::ArrayVector read_parquet(const std::vector<int>& stored,
                                  std::optional<std::span<const std::uint32_t>> rows) const {
    std::vector<arrow::ArrayVector> pieces(stored.size());
    for (int part = 0; part < parquet_->part_count(); ++part) {
      const arrow::ArrayVector arrays = parquet_->read(input_, part, stored);
      for (std::size_t i = 0; i < stored.size(); ++i) pieces[i].push_back(arrays[i]);
    }
    arrow::ArrayVector arrays;
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const ArrayPtr whole = concatenate(pieces[i], parquet_->schema()->field(stored[i])->type());
      arrays.push_back(rows ? take(whole, *rows) : whole);
    }
    return arrays;
  }

  std::shared_ptr<const BlockSchema> schema_;
  std::vector<format::ByteReader> avro_rows_;
  format::InputFile input_;
  std::shared_ptr<const format::ColumnarFile> parquet_;
  std::unique_ptr<ColumnMap> map_;
};

LogBlocks::LogBlocks(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice)
    : env_(&env), snapshot_(&snapshot), slice_(&slice) {
  for (std::size_t log = 0; log < slice.logs.size(); ++log) reading(path(log), [&] { add_log(log); });
  drop_compacted();
}

std::string LogBlocks::path(std::size_t log) const {
  return snapshot_->file_path(slice_->partition, slice_->logs[log]);
}

void LogBlocks::add_log(std::size_t log) {
  const std::int64_t committed_bytes = slice_->logs[log].size_bytes;
  std::shared_ptr<arrow::Buffer> bytes;
  try {
    bytes = env_->storage->map(path(log));
  } catch (const Error&) {
    rethrow_missing(*snapshot_, path(log));
  }
  if (bytes->size() < committed_bytes) {
    fail(ErrorKind::Corrupt, "it has {} bytes, but {} were committed", bytes->size(), committed_bytes);
  }
  verify_checksum(*snapshot_, *slice_, slice_->logs[log], std::string_view(*bytes));
  for (auto& stored : format::read_log_blocks(bytes)) {
    Block block{log, std::move(stored)};
    switch (block.stored.type) {
      case BlockType::Corrupt: {
        // A failed old writer leaves a torn block, in a log that no commit names or in one that it shared.
        const bool uncommitted = (block.stored.offset >= committed_bytes && committed_bytes != 0) ||
                                 (all_digits(block.instant()) && !snapshot_->timeline->is_committed(block.instant()));
        if (snapshot_->config->has_old_logs() && uncommitted) break;
        fail(ErrorKind::Corrupt, "the block at byte {} is not whole", block.stored.offset);
      }
      case BlockType::Command: {
        const std::string_view target = block.stored.value(HeaderKey::TargetInstant);
        std::erase_if(blocks_, [&](const Block& earlier) { return earlier.instant() == target; });
        break;
      }
      case BlockType::HFile:
        fail(ErrorKind::Unsupported, "HFile log blocks are not supported");
      case BlockType::Cdc:
        break;
      default:
        if (!all_digits(block.instant()) || (!snapshot_->config->has_old_logs() && !snapshot_->sees(block.instant()))) {
          fail(ErrorKind::Corrupt, "the block at byte {} names no committed instant", block.stored.offset);
        }
        if (snapshot_->sees(block.instant())) blocks_.push_back(std::move(block));
    }
  }
}

// Log compaction adds a block that stands for earlier ones. While those exist they are read instead, so that an
// answer does not depend on whether it has run.
void LogBlocks::drop_compacted() {
  std::set<std::string> present;
  std::set<std::string> dropped;
  for (const Block& block : blocks_) {
    const auto sources = split_list(block.stored.value(HeaderKey::CompactedInstants));
    if (!sources.empty() && std::ranges::all_of(sources, [&](const auto& time) { return present.contains(time); })) {
      dropped.insert(block.instant());
    } else {
      dropped.insert(sources.begin(), sources.end());
    }
    present.insert(block.instant());
  }
  std::erase_if(blocks_, [&](const Block& block) { return dropped.contains(block.instant()); });
}

std::int64_t LogBlocks::size_bytes(std::size_t block) const { return blocks_[block].stored.content->size(); }

bool LogBlocks::is_partial(std::size_t block) const {
  return blocks_[block].stored.value(HeaderKey::IsPartial) == "true";
}

bool LogBlocks::has_column(std::size_t block, int column) const {
  if (!is_partial(block)) return true;
  return reading(path(log_of(block)), [&] {
    const auto schema = block_schema(*env_, blocks_[block].stored.value(HeaderKey::Schema));
    return ColumnMap(*snapshot_, slice_->partition, blocks_[block].instant(), schema->columns).stored_index(column) >=
           0;
  });
}

KeyColumns LogBlocks::read_keys(std::size_t block, const KeyReader& reader) const {
  return reading(path(log_of(block)), [&] {
    const format::LogBlock& stored = blocks_[block].stored;
    if (stored.type != BlockType::Delete) {
      const Data data(*this, blocks_[block]);
      return reader.read_log([&](const std::vector<int>& columns) { return data.read(columns, std::nullopt); });
    }
    const format::DeleteList deletes =
        format::decode_deletes(std::string_view(*stored.content), reader.ordering_types());
    KeyColumns keys(*deletes.keys, deletes.ordering);
    for (std::int64_t row = 0; row < deletes.keys->length(); ++row) {
      const bool valued = !deletes.ordering.empty() && deletes.ordering[0]->IsValid(row);
      keys.set_effect(row, valued ? Effect::Delete : Effect::DeleteAlways);
    }
    return keys;
  });
}

arrow::ArrayVector LogBlocks::read(std::size_t block, const std::vector<int>& columns,
                                   std::span<const std::uint32_t> rows) const {
  return reading(path(log_of(block)), [&] { return Data(*this, blocks_[block]).read(columns, rows); });
}

std::optional<std::vector<std::int64_t>> LogBlocks::positions(std::size_t block) const {
  const format::LogBlock& stored = blocks_[block].stored;
  if (!slice_->base || stored.value(HeaderKey::PositionsBaseInstant) != slice_->base->instant ||
      stored.value(HeaderKey::Positions).empty()) {
    return std::nullopt;
  }
  return reading(path(log_of(block)), [&] { return format::decode_positions(stored.value(HeaderKey::Positions)); });
}

}  // namespace tarn::slice
