#include "slice/slice_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "slice/assembly.h"

namespace tarn::slice {
namespace {

constexpr std::int64_t kLogPartBytes = 32 << 20;

std::string identify(const timeline::Snapshot& snapshot, const timeline::FileSlice& slice) {
  std::string text = fmt::format("{}/{} {} {}", snapshot.path, slice.partition, snapshot.schema->fingerprint,
                                 slice.base ? slice.base->name : "");
  for (const auto& log : slice.logs) text += "/" + log.name;
  for (const auto& [name, value] : snapshot.config->properties) text.append(name).append(value);
  // In old logs, which blocks count depends on the timeline.
  if (snapshot.config->has_old_logs()) {
    text += fmt::format(" {} {}", snapshot.as_of, snapshot.commits.size()) + snapshot.timeline->last_time();
  }
  const KeyHash hash = hash_key(text);
  return fmt::format("{:x}.{:x}", +hash.high, +hash.low);
}

}  // namespace

SliceReader::SliceReader(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
                         const FindInBase& find_in_base)
    : env_(&env), snapshot_(&snapshot), slice_(&slice) {
  if (slice.base) base_.emplace(env, snapshot, slice.partition, *slice.base);
  if (slice.logs.empty() && (!base_ || base_->operation_column() < 0)) return;
  identity_ = identify(snapshot, slice);
  const std::string key = "resolution " + identity_;
  resolution_ = env.cache.find<Resolution>(key);
  if (!resolution_) {
    resolution_ = std::make_shared<Resolution>(resolve(snapshot, base(), logs(), find_in_base));
    env.cache.put(key, resolution_, resolution_->size_bytes());
  }
  for (std::size_t block = 0; block < resolution_->live.size(); ++block) {
    if (resolution_->live[block].empty()) continue;
    if (log_parts_.empty() || log_parts_.back().size_bytes >= kLogPartBytes)
      log_parts_.push_back({.first_block = block});
    log_parts_.back().end_block = block + 1;
    log_parts_.back().size_bytes += resolution_->block_bytes[block];
    log_parts_.back().rows += std::ssize(resolution_->live[block]);
  }
}

int SliceReader::assembled_part_count() const { return resolution_ && !resolution_->chains.empty() ? 1 : 0; }

const LogBlocks& SliceReader::logs() const {
  const std::scoped_lock lock(logs_mutex_);
  if (!logs_) logs_.emplace(*env_, *snapshot_, *slice_);
  return *logs_;
}

std::shared_ptr<arrow::RecordBatch> SliceReader::read(int part, const std::vector<int>& columns) const {
  if (part < base_part_count()) return read_base(part, columns);
  const std::size_t log_part = part - base_part_count();
  if (log_part < log_parts_.size()) return read_logs(log_parts_[log_part], columns);
  return to_batch(columns, std::ssize(resolution_->chain_ends),
                  assemble_rows(*snapshot_, base(), logs(), *resolution_, columns));
}

std::vector<std::uint32_t> SliceReader::positions(int part) const {
  std::vector<std::uint32_t> positions;
  if (part >= base_part_count()) {
    const std::size_t log_part = part - base_part_count();
    std::int64_t first = base_ ? base_->layout().rows() : 0;
    for (std::size_t i = 0; i < log_part; ++i) first += log_parts_[i].rows;
    positions.resize(log_part < log_parts_.size() ? log_parts_[log_part].rows : resolution_->chain_ends.size());
    std::iota(positions.begin(), positions.end(), first);
    return positions;
  }
  positions.reserve(base_->layout().part_rows(part));
  for (std::int64_t row = base_->layout().first_row(part); row < base_->layout().first_row(part + 1); ++row) {
    if (!resolution_ || !resolution_->is_superseded(row)) positions.push_back(row);
  }
  return positions;
}

std::shared_ptr<arrow::RecordBatch> SliceReader::read_base(int part, const std::vector<int>& columns) const {
  const BaseFile& file = *base();
  arrow::ArrayVector arrays = file.read(part, columns);
  const std::int64_t rows = file.layout().part_rows(part);
  if (!resolution_) return to_batch(columns, rows, std::move(arrays));
  std::vector<std::uint32_t> kept;
  kept.reserve(rows);
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (!resolution_->is_superseded(file.layout().first_row(part) + row)) kept.push_back(row);
  }
  if (std::ssize(kept) < rows) {
    std::unordered_map<ArrayPtr, ArrayPtr> taken;  // The record key may be the key column itself.
    for (auto& array : arrays) {
      ArrayPtr& rows_kept = taken[array];
      if (!rows_kept) rows_kept = take(array, kept);
      array = rows_kept;
    }
  }
  return to_batch(columns, std::ssize(kept), std::move(arrays));
}

// The live rows are part of the resolved merge, so each column of them is decoded once and cached.
std::shared_ptr<arrow::RecordBatch> SliceReader::read_logs(const LogPart& part, const std::vector<int>& columns) const {
  const auto cache_key = [&](int column) {
    return fmt::format("log-rows {} {} {}", identity_, part.first_block, column);
  };
  arrow::ArrayVector arrays(columns.size());
  std::vector<int> missing;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    arrays[i] = std::const_pointer_cast<arrow::Array>(env_->cache.find<arrow::Array>(cache_key(columns[i])));
    if (!arrays[i]) missing.push_back(columns[i]);
  }
  std::vector<arrow::ArrayVector> pieces(missing.size());
  for (std::size_t block = part.first_block; block < part.end_block && !missing.empty(); ++block) {
    if (resolution_->live[block].empty()) continue;
    const arrow::ArrayVector read = logs().read(block, missing, resolution_->live[block]);
    for (std::size_t i = 0; i < missing.size(); ++i) pieces[i].push_back(read[i]);
  }
  auto next = pieces.begin();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (arrays[i]) continue;
    arrays[i] = concatenate(*next++, snapshot_->schema->full->field(columns[i])->type());
    env_->cache.put(cache_key(columns[i]), arrays[i], arrow::util::TotalBufferSize(*arrays[i]));
  }
  return to_batch(columns, part.rows, std::move(arrays));
}

std::shared_ptr<arrow::RecordBatch> SliceReader::to_batch(const std::vector<int>& columns, std::int64_t rows,
                                                          arrow::ArrayVector arrays) const {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(snapshot_->schema->full->field(column));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

}  // namespace tarn::slice
