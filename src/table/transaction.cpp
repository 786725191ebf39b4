#include "table/transaction.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "index/bucket.h"
#include "index/delete_ledger.h"
#include "table/pending_write.h"
#include "table/rollback.h"
#include "table/settle.h"
#include "table/stage.h"
#include "table/write_rules.h"

namespace tarn::table {
namespace {

using timeline::Snapshot;
using SnapshotPtr = std::shared_ptr<const Snapshot>;

SnapshotPtr writable_snapshot(Table& table, const SnapshotPtr& read) {
  auto snapshot = read ? read : table.snapshot();
  check_writable(*snapshot);
  return snapshot;
}

SnapshotPtr with_columns(const SnapshotPtr& base, const std::optional<SchemaChange>& change) {
  if (!change) return base;
  auto changed = std::make_shared<Snapshot>(*base);
  changed->schema = change->schema_at("0");
  return changed;
}

bool is_overwrite(Operation operation) {
  return operation == Operation::Overwrite || operation == Operation::OverwriteTable;
}

[[noreturn]] void fail_finished() { fail(ErrorKind::Invalid, "the transaction has already ended"); }

// Archival and a restore both take commits off the timeline, but only after a restore is the last one unknown.
bool has_same_commits(const Snapshot& now, const Snapshot& read) {
  return std::ranges::all_of(now.commits,
                             [&](const auto& commit) { return read.timeline->is_committed(commit.first); }) &&
         (read.commits.empty() || now.commits.contains(read.commits.rbegin()->first));
}

}  // namespace

Transaction::Transaction(std::shared_ptr<Table> table, TransactionOptions options)
    : table_(std::move(table)),
      options_(std::move(options)),
      base_(writable_snapshot(*table_, options_.read)),
      schema_change_(options_.column_changes.empty() ? std::nullopt
                                                     : std::optional(SchemaChange(*base_, options_.column_changes))),
      snapshot_(with_columns(base_, schema_change_)),
      stage_(std::make_unique<Stage>(table_->env(), snapshot_, learn_key_spelling(*table_->env(), *base_))) {}

Transaction::~Transaction() = default;

Stage& Transaction::stage() const {
  if (!stage_) fail_finished();
  return *stage_;
}

std::vector<BadRow> Transaction::add(const ChangeBatch& batch) {
  {
    const std::scoped_lock lock(mutex_);
    const bool is_mixed = !operations_.empty() && !operations_.contains(batch.operation);
    if (is_mixed && (is_overwrite(batch.operation) || overwrites())) {
      fail(ErrorKind::Invalid, "an overwrite cannot share its transaction with another kind of write");
    }
    operations_.insert(batch.operation);
  }
  return stage().add(batch);
}

void Transaction::edit(const Edits& edits) {
  if (!options_.read) fail(ErrorKind::Internal, "edits need the snapshot that they were read from");
  const WriteResult counts = stage().editor(snapshot_).edit(edits);
  const std::scoped_lock lock(mutex_);
  operations_.insert(edits.rows ? Operation::Upsert : Operation::Delete);
  result_.updated += counts.updated;
  result_.deleted += counts.deleted;
}

void Transaction::put(const std::shared_ptr<arrow::RecordBatch>& rows) { stage().editor(snapshot_).put(rows); }

void Transaction::set_metadata(const std::string& key, std::string value) { metadata_.extra[key] = std::move(value); }

bool Transaction::overwrites() const { return !operations_.empty() && is_overwrite(*operations_.begin()); }

bool Transaction::appends() const {
  const ChangeBuffer& buffer = stage().buffer();
  if (!buffer.decided().empty()) return false;
  if (snapshot_->config->key_fields.empty()) return true;
  return operations_ == std::set{Operation::Insert} && !buffer.has_deletes() && stage().takes_plain_inserts();
}

std::string Transaction::operation_name() const {
  const bool has_rows = stage().buffer().rows() > 0;
  if (overwrites()) {
    if (operations_.contains(Operation::OverwriteTable) || snapshot_->config->partition_fields.empty())
      return "INSERT_OVERWRITE_TABLE";
    return has_rows || options_.replaced_partitions.empty() ? "INSERT_OVERWRITE" : "DELETE_PARTITION";
  }
  if (schema_change_ && !has_rows) return "ALTER_SCHEMA";
  if (appends()) return "INSERT";
  return operations_ == std::set{Operation::Delete} && !stage().has_puts() ? "DELETE" : "UPSERT";
}

void Transaction::check_current(const Snapshot& now) const {
  check_writable(now);
  Properties settings = now.config->properties;
  Properties expected = base_->config->properties;
  settings[timeline::key::kChecksum] = expected[timeline::key::kChecksum];
  if (now.schema->fingerprint != base_->schema->fingerprint || settings != expected) {
    fail(ErrorKind::Conflict, "{}: its columns or properties changed during the write; nothing was written", now.path);
  }
  if (options_.read && !has_same_commits(now, *base_)) {
    fail(ErrorKind::Conflict, "{}: it got another commit after it was read; nothing was written, so try again",
         now.path);
  }
}

bool Transaction::changes_nothing() const {
  return !schema_change_ && metadata_.stats.empty() && result_.partitions_replaced == 0 && remembered_.empty();
}

void Transaction::prepare(const ProgressCallback& progress) {
  const bool has_rows = stage().buffer().rows() > 0;
  try {
    if (options_.refuses_repeats) stage_->refuse_repeats();
    if (options_.read) check_current(*table_->snapshot());
    metadata_.operation = operation_name();
    if (overwrites()) replace_partitions(*base_);
    is_skipped_ = options_.skips_empty && !has_rows && changes_nothing();
    if (!is_skipped_) write(progress);
  } catch (const std::exception&) {
    stage_.reset();
    pending_.reset();
    throw;
  }
  stage_.reset();
}

void Transaction::write(const ProgressCallback& progress) {
  table_->create();
  const WriteMode mode = overwrites() ? WriteMode::Overwrite : (appends() ? WriteMode::Append : WriteMode::Merge);
  pending_ = std::make_unique<PendingWrite>(table_, metadata_.operation, overwrites());
  check_current(pending_->snapshot());
  const auto snapshot = std::make_shared<Snapshot>(pending_->snapshot());
  describe_schema(*snapshot);
  metadata_.extra[kWriterKey] = TARN_VERSION;

  const bool folds_partial_blocks = schema_change_ && schema_change_->outdates_partial_blocks();
  Stage::Written written = stage_->write(snapshot, *pending_, mode, folds_partial_blocks, progress);
  metadata_.stats = std::move(written.stats);
  written.counts.updated += result_.updated;
  written.counts.deleted += result_.deleted;
  result_ = written.counts;
  if (overwrites()) replace_partitions(*snapshot);
  for (const auto& [partition, key] : written.held) {
    if (metadata_.replaced.contains(partition)) continue;
    throw Error(
        ErrorKind::Invalid,
        fmt::format(
            "the key {} is held in the partition {}, which this overwrite does not replace, and keys are unique "
            "across partitions; nothing was written",
            key, partition),
        {.key = key});
  }

  for (const auto& [partition, keys] : written.remembered) remembered_[partition].append(keys);
  for (const auto& [partition, keys] : remembered_) {
    pending_->adopt(index::DeleteLedger(*table_->env(), *snapshot, partition).add(pending_->instant(), keys));
  }
  is_skipped_ = options_.skips_empty && changes_nothing();
  if (is_skipped_) return std::exchange(pending_, nullptr)->withdraw();
  result_.instant = pending_->instant();
}

void Transaction::describe_schema(Snapshot& snapshot) {
  if (schema_change_) snapshot.schema = schema_change_->schema_at(pending_->instant());
  const timeline::TableSchema& schema = *snapshot.schema;
  metadata_.extra["schema"] = schema.json;
  if (schema.current_ids() == nullptr) return;
  metadata_.extra[timeline::kInternalSchemaKey] = schema.ids_json;
  if (schema_change_) pending_->add_schema_history(schema.history_json);
}

void Transaction::replace_partitions(const Snapshot& snapshot) {
  metadata_.replaced.clear();
  result_.partitions_replaced = 0;
  for (const auto& stat : metadata_.stats) metadata_.replaced[stat.partition];
  for (const auto& path : options_.replaced_partitions) metadata_.replaced[path];
  // A partition whose rows were all deletes gets no file.
  for (const auto& [path, runs] : stage().buffer().events()) {
    if (!snapshot.config->has_global_keys()) metadata_.replaced[path];
  }
  for (const auto& [path, partition] : snapshot.partitions) {
    if (partition.slices.empty()) continue;
    if (metadata_.operation != "INSERT_OVERWRITE_TABLE" && !metadata_.replaced.contains(path)) continue;
    for (const auto& slice : partition.slices) metadata_.replaced[path].push_back(slice.file_id);
    ++result_.partitions_replaced;
  }
}

WriteResult Transaction::commit(const ProgressCallback& progress) {
  if (stage_) prepare(progress);
  if (std::exchange(is_skipped_, false)) return result_;
  if (!pending_) fail_finished();
  std::exchange(pending_, nullptr)->commit(metadata_);
  return result_;
}

}  // namespace tarn::table
