#include "table/group_writer.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "slice/log_writer.h"
#include "slice/slice_reader.h"
#include "table/cdc_log.h"
#include "table/copied_rows.h"
#include "table/row_group_queue.h"
#include "table/write_rules.h"
#include "timeline/file_name.h"
#include "timeline/plans.h"

namespace tarn::table {
namespace {

using timeline::kMetaColumnCount;
using timeline::WriteStat;

// As AutoRecordGenWrapperKeyGenerator spells them.
slice::ArrayPtr generate_keys(const std::string& prefix, std::int64_t first, std::int64_t count) {
  arrow::StringBuilder builder;
  std::string key = prefix;
  for (std::int64_t row = first; row < first + count; ++row) {
    key.resize(prefix.size());
    check(builder.Append(key.append(fmt::format_int(row).c_str())));
  }
  return unwrap(builder.Finish());
}

Pooled<slice::KeyHash> hashes_of(const GroupChange& change) {
  Pooled<slice::KeyHash> hashes;
  hashes.reserve(change.touches.size());
  for (const auto& touch : change.touches) hashes.push_back(touch.key.events[0].hash);
  return hashes;
}

// Applies a group's touches to its live rows as they stream past.
class Sieve {
 public:
  Sieve(const GroupChange& change, const PartitionChanges& changes, std::uint32_t slice)
      : touches_(change.touches),
        changes_(changes),
        slice_(slice),
        hashes_(hashes_of(change)),
        finder_(hashes_),
        seen_(hashes_.size()) {}

  // Returns the rows to keep, and adds the others to `dropped`.
  std::vector<std::uint32_t> sift(const slice::KeyColumns& stored, const std::vector<std::uint32_t>& positions,
                                  WriteStat& stat, std::vector<std::uint32_t>& dropped) {
    std::vector<std::uint32_t> kept;
    for (std::uint32_t row = 0; row < stored.size(); ++row) {
      const std::int64_t touch = finder_.find(stored.hashes()[row]);
      Outcome outcome;
      if (touch >= 0) {
        seen_[touch] = true;
        const Place place{slice_, touches_[touch].has_twin ? positions[row] : Place::kAny};
        outcome = apply(changes_, touches_[touch].key, stored.version(row).rank, place);
      }
      (outcome.decisive < 0 ? kept : dropped).push_back(row);
      if (outcome.decisive < 0) continue;
      if (outcome.live) incoming_.push_back(outcome.decisive);
      ++(outcome.live ? stat.updates : stat.deletes);
    }
    return kept;
  }

  // The changes to add, once every stored row has passed.
  std::vector<std::uint32_t> incoming(WriteStat& stat) {
    for (std::size_t i = 0; i < touches_.size(); ++i) {
      if (seen_[i] || !touches_[i].is_home) continue;
      if (const Outcome outcome = apply(changes_, touches_[i].key, std::nullopt); outcome.live) {
        incoming_.push_back(outcome.decisive);
        ++stat.inserts;
      }
    }
    std::ranges::sort(incoming_);
    return std::move(incoming_);
  }

 private:
  const Pooled<GroupChange::Touch>& touches_;
  const PartitionChanges& changes_;
  const std::uint32_t slice_;
  const Pooled<slice::KeyHash> hashes_;
  const slice::HashFinder finder_;
  std::vector<bool> seen_;
  std::vector<std::uint32_t> incoming_;
};

// Spark misreads partial blocks where it must also map renamed columns, fill nulls, or infer changes.
bool writes_partial_blocks(const timeline::Snapshot& snapshot) {
  const timeline::TableConfig& config = *snapshot.config;
  return config.flag(timeline::key::kPartialBlocks, false) && config.version >= 8 &&
         snapshot.schema->current_ids() == nullptr && config.merge.partial == timeline::PartialMode::Never &&
         !infers_log_changes(cdc_mode(config));
}

// A version 6 log is named after its slice, which a pending compaction has begun if it takes this group.
std::string name_log(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice,
                     const std::string& instant) {
  if (snapshot.config->version >= 8) return timeline::log_file_name(slice.file_id, instant);
  std::string slice_instant = slice.logs.empty() ? slice.instant() : slice.logs.back().instant;
  for (const timeline::Instant& other : snapshot.timeline->instants()) {
    if (other.action == "compaction" && timeline::planned_groups(*env.storage, snapshot, other).contains(slice.group()))
      slice_instant = std::max(slice_instant, other.time);
  }
  int version = 0;
  for (const timeline::DataFile& log : slice.logs) {
    if (log.instant == slice_instant)
      version = timeline::parse_file_name(log.name).value_or(timeline::FileName()).log_version;
  }
  return timeline::old_log_file_name(slice.file_id, slice_instant, version + 1, instant);
}

void close_base(slice::BaseWriter& writer, WriteStat& stat) {
  writer.close();
  stat.size_bytes = writer.size_bytes();
  stat.rows = writer.rows();
}

}  // namespace

GroupWriter::GroupWriter(const WriteContext& context, std::string partition, std::size_t number,
                         const PartitionChanges& changes)
    : context_(&context),
      snapshot_(&context.snapshot),
      partition_(std::move(partition)),
      number_(number),
      changes_(&changes) {}

std::int64_t GroupWriter::max_file_bytes() const {
  return snapshot_->config->number(timeline::key::kMaxFileSize, kDefaultMaxFileBytes);
}

Written GroupWriter::create(std::span<const std::uint32_t> rows, const std::string& file_id) const {
  const std::string& instant = context_->pending.instant();
  const std::int64_t max_bytes = max_file_bytes();
  Written written;
  std::optional<slice::BaseWriter> file;
  const auto close = [&] {
    if (!file) return;
    close_base(*file, written.stats.back());
    written.stats.back().inserts = file->rows();
    file.reset();
  };
  const auto add = [&](slice::EncodedRows group) {
    if (file && file_id.empty() && file->size_bytes() + (group.size_bytes() / 2) > max_bytes) close();
    if (!file) {
      const std::string id = file_id.empty() ? context_->env.random->uuid() + "-0" : file_id;
      const WriteStat& stat = written.stats.emplace_back(partition_, id, context_->encoder.file_name(id));
      file.emplace(context_->encoder, context_->pending.create(partition_, stat.name, false), partition_, stat.name);
    }
    context_->meter.advance(group.rows, group.rows);
    file->add(std::move(group));
  };
  written.keys.reserve(rows.size());
  const auto [whole, rest] = changes_->part_packed(rows);
  for (const Chunk* chunk : whole) {
    add(context_->encoder.stamp(chunk->packed, static_cast<std::int64_t>(chunk->keys.size())));
    written.keys.append(chunk->keys);
  }
  RowGroupQueue queue(context_->env.cpu, context_->encoder, max_bytes, add);
  std::int64_t done = 0;
  changes_->gather(rest, [&](arrow::ArrayVector columns, std::int64_t bytes_per_row) {
    const std::int64_t count = columns[0]->length();
    if (snapshot_->config->key_fields.empty())
      columns[0] = generate_keys(fmt::format("{}_{}_", instant, number_), done, count);
    done += count;
    queue.add(columns, bytes_per_row);
  });
  queue.finish();
  close();
  changes_->append_keys(rest, written.keys);
  return written;
}

format::DeleteList GroupWriter::list_deletes(std::span<const std::uint32_t> rows, bool valued) const {
  const auto fields = valued ? slice::KeyReader(*snapshot_).ordering() : std::vector<slice::FieldRef>();
  arrow::ArrayVector keys;
  std::vector<arrow::ArrayVector> ordering(fields.size());
  changes_->gather(rows, [&](const arrow::ArrayVector& columns, std::int64_t /*bytes_per_row*/) {
    keys.push_back(columns[0]);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      ordering[i].push_back(fields[i].within(columns[fields[i].column - kMetaColumnCount + 1]));
    }
  });
  format::DeleteList deletes{slice::key_text(slice::concatenate(keys, arrow::utf8()))};
  for (std::size_t i = 0; i < fields.size(); ++i)
    deletes.ordering.push_back(slice::concatenate(ordering[i], fields[i].type));
  return deletes;
}

KeyedRows GroupWriter::whole_rows(std::span<const std::uint32_t> rows) const {
  KeyedRowsBuilder all(types_of(*snapshot_->schema, key_and_data_columns(*snapshot_->schema)));
  changes_->gather(rows,
                   [&](arrow::ArrayVector columns, std::int64_t /*bytes_per_row*/) { all.add({std::move(columns)}); });
  KeyedRows whole = all.finish();
  changes_->append_keys(rows, whole.keys);
  return whole;
}

// `layouts` is by the columns assigned, and must outlive the log.
void GroupWriter::add_log_rows(slice::LogWriter& log, const GroupChange& change,
                               std::map<std::vector<int>, slice::LogColumns>& layouts, Written& written) const {
  const auto add = [&](const std::vector<int>& assigned, std::span<const std::uint32_t> rows) {
    const auto partial = assigned.empty() ? std::nullopt : slice::LogColumns::partial(*snapshot_, assigned);
    const slice::LogColumns& stored = layouts[assigned] = partial ? *partial : slice::LogColumns::all(*snapshot_);
    changes_->gather(rows, [&](const arrow::ArrayVector& columns, std::int64_t /*bytes_per_row*/) {
      log.add_rows(stored, columns);
      context_->meter.advance(columns[0]->length(), columns[0]->length());
    });
    changes_->append_keys(rows, written.keys);
  };
  if (!writes_partial_blocks(*snapshot_)) return add({}, change.rows);
  std::map<std::vector<int>, std::vector<std::uint32_t>> by_columns;
  for (const std::uint32_t row : change.rows) by_columns[changes_->kind(row).assigned].push_back(row);
  for (const auto& [assigned, rows] : by_columns) add(assigned, rows);
}

Written GroupWriter::append_log(std::uint32_t place, const GroupChange& change,
                                const slice::FindInBase& find_in_base) const {
  constexpr std::size_t kDeletesPerBlock = 256 << 10;
  const timeline::FileSlice& slice = snapshot_->slices(partition_)[place];
  const std::string& instant = context_->pending.instant();
  WriteStat stat{partition_, slice.file_id, name_log(context_->env, *snapshot_, slice, instant)};
  std::map<std::vector<int>, slice::LogColumns> layouts;
  slice::LogWriter log(*snapshot_->schema, slice, instant, context_->pending.create(partition_, stat.name, false));
  Written written;
  add_log_rows(log, change, layouts, written);
  for (const bool valued : {false, true}) {
    std::vector<std::uint32_t> rows;
    for (const auto& removal : change.deletes) {
      if (removal.valued != valued) continue;
      rows.push_back(removal.row);
      const slice::Version always{.effect = slice::Effect::DeleteAlways};
      written.keys.append(changes_->keys().hashes()[removal.row],
                          valued ? changes_->keys().version(removal.row) : always);
    }
    for (std::size_t start = 0; start < rows.size(); start += kDeletesPerBlock) {
      log.add_deletes(
          list_deletes(std::span(rows).subspan(start, std::min(kDeletesPerBlock, rows.size() - start)), valued));
    }
  }
  log.close();
  context_->pending.note(slice::LogChecksum::metadata_key(partition_, slice.file_id), log.checksum());
  stat.size_bytes = log.size_bytes();
  stat.rows = std::ssize(change.rows);
  stat.inserts = change.inserts;
  stat.updates = stat.rows - stat.inserts;
  stat.deletes = std::ssize(change.deletes);
  stat.previous_instant = timeline::parse_file_name(stat.name).value_or(timeline::FileName()).instant;
  const CdcMode cdc = cdc_mode(*snapshot_->config);
  if (infers_log_changes(cdc) || snapshot_->config->version < 8) {
    stat.previous_base = slice.base ? slice.base->name : "";
    for (const auto& earlier : slice.logs) stat.earlier_logs.push_back(earlier.name);
  }
  if (cdc != CdcMode::Off && !infers_log_changes(cdc)) {
    const KeyedRows before = fetch_rows(context_->env, *snapshot_, slice, hashes_of(change),
                                        key_and_data_columns(*snapshot_->schema), find_in_base);
    write_cdc_log(context_->pending, *snapshot_, before, whole_rows(change.rows), stat);
  }
  written.stats = {std::move(stat)};
  return written;
}

Written GroupWriter::rewrite(std::uint32_t place, const GroupChange& change,
                             const slice::FindInBase& find_in_base) const {
  const timeline::FileSlice& slice = snapshot_->slices(partition_)[place];
  Env& env = context_->env;
  const slice::BaseEncoder& encoder = context_->encoder;
  WriteStat stat{partition_, slice.file_id, encoder.file_name(slice.file_id)};
  if (slice.base) {
    stat.previous_instant = slice.base->instant;
    stat.previous_base = slice.base->name;
  }
  slice::BaseWriter file(encoder, context_->pending.create(partition_, stat.name, true), partition_, stat.name);
  RowGroupQueue queue(env.cpu, encoder, max_file_bytes(),
                      [&](slice::EncodedRows group) { file.add(std::move(group)); });
  const slice::SliceReader reader(env, *snapshot_, slice, find_in_base);
  Sieve sieve(change, *changes_, place);
  const bool logs_changes = cdc_mode(*snapshot_->config) != CdcMode::Off;
  KeyedRowsBuilder before(types_of(*snapshot_->schema, key_and_data_columns(*snapshot_->schema)));
  Written written;
  copy_parts(env, reader, *snapshot_, [&](CopiedRows part) {
    std::vector<std::uint32_t> dropped;
    const std::vector<std::uint32_t> kept = sieve.sift(part.keys, part.positions, stat, dropped);
    if (logs_changes) before.add({part.columns.begin() + timeline::kRecordKey, part.columns.end()}, part.keys, dropped);
    for (auto& column : part.columns) column = kept.size() == part.keys.size() ? column : slice::take(column, kept);
    for (const std::uint32_t row : kept) written.keys.append(part.keys.hashes()[row], part.keys.version(row));
    queue.add(part.columns, part.bytes_per_row);
    context_->meter.advance(0, 0);
  });
  const std::vector<std::uint32_t> incoming = sieve.incoming(stat);
  changes_->gather(incoming, [&](arrow::ArrayVector columns, std::int64_t bytes_per_row) {
    const std::int64_t count = columns[0]->length();
    columns.insert(columns.begin(), {slice::repeat_text(encoder.instant(), count),
                                     slice::repeat_text(encoder.sequence_number(), count)});
    queue.add(columns, bytes_per_row);
    context_->meter.advance(count, count);
  });
  changes_->append_keys(incoming, written.keys);
  queue.finish();
  close_base(file, stat);
  if (logs_changes) write_cdc_log(context_->pending, *snapshot_, before.finish(), whole_rows(incoming), stat);
  written.stats = {std::move(stat)};
  return written;
}

}  // namespace tarn::table
