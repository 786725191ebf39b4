#include "table/transaction.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "index/delete_ledger.h"
#include "table/offsets.h"
#include "table/pending_write.h"
#include "table/review.h"
#include "table/rollback.h"
#include "table/settings.h"
#include "table/stage.h"
#include "table/window.h"
#include "table/write_rules.h"
#include "timeline/history.h"

namespace tarn::table {
namespace {

using timeline::Snapshot;
using SnapshotPtr = std::shared_ptr<const Snapshot>;

SnapshotPtr with_columns(const SnapshotPtr& base, const std::optional<SchemaChange>& change) {
  if (!change) return base;
  auto changed = std::make_shared<Snapshot>(*base);
  changed->schema = change->schema_at("0");
  return changed;
}

bool is_overwrite(Operation operation) {
  return operation == Operation::Overwrite || operation == Operation::OverwriteTable;
}

bool lacks_any(const arrow::FieldVector& had, const arrow::FieldVector& fields, slice::Lineage lineage) {
  return std::ranges::any_of(fields, [&](const auto& field) {
    const slice::Source source = slice::find_source(field->name(), had, lineage);
    return source.index < 0 ||
           (field->type()->id() == arrow::Type::STRUCT &&
            lacks_any(had[source.index]->type()->fields(), field->type()->fields(), source.lineage));
  });
}

[[noreturn]] void fail_finished() { fail(ErrorKind::Invalid, "the transaction has already ended"); }

Footprint footprint_of(const std::string& partition, const slice::KeyColumns& keys,
                       const timeline::TableConfig& config) {
  return {config.has_global_keys() ? std::nullopt : std::optional(partition),
          slice::distinct_hashes(slice::sort_by_hash(keys.hashes()))};
}

}  // namespace

struct Transaction::Attempt {
  std::unique_ptr<PendingWrite> pending;  // Null if there is nothing to commit.
  std::optional<Window> window;
  timeline::CommitMetadata metadata;
  RememberedDeletes remembered;
  WriteResult result;
  std::optional<std::string> reviewed_after;  // The table's position, if a check looked at all of it.
};

Transaction::Transaction(std::shared_ptr<Table> table, TransactionOptions options)
    : table_(std::move(table)),
      options_(std::move(options)),
      base_(options_.read ? options_.read : table_->snapshot()),
      can_repeat_(!options_.read) {
  check_writable(*base_);
  if (!options_.refreshes_view && !base_->config->get(kViewSetting).empty()) {
    fail(ErrorKind::Invalid, "{} is a materialized view, which only a refresh can change",
         base_->config->get(timeline::key::kName));
  }
  if (!options_.column_changes.empty()) schema_change_.emplace(*base_, options_.column_changes);
  snapshot_ = with_columns(base_, schema_change_);
  stage_ = std::make_unique<Stage>(table_->env(), snapshot_, learn_key_spelling(*table_->env(), *base_));
  if (options_.distant != nullptr) operations_.insert(options_.distant_operation);
}

Transaction::~Transaction() = default;

Stage& Transaction::stage() const {
  if (!stage_) fail_finished();
  return *stage_;
}

std::vector<BadRow> Transaction::add(const ChangeBatch& batch) {
  if (attempt_) fail_finished();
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
  const WriteResult counts = stage().editor().edit(edits);
  const std::scoped_lock lock(mutex_);
  operations_.insert(edits.rows ? Operation::Upsert : Operation::Delete);
  edited_.updated += counts.updated;
  edited_.deleted += counts.deleted;
}

void Transaction::put(const std::shared_ptr<arrow::RecordBatch>& rows) { stage().editor().put(rows); }

void Transaction::probe(const Edits& rows) { stage().editor().probe(rows); }

void Transaction::set_metadata(const std::string& key, std::string value) { extra_[key] = std::move(value); }

void Transaction::set_source(SourceBatch batch) {
  const auto is_backward = [](const auto& part) { return part.second.to < part.second.from; };
  const auto is_empty = [](const auto& part) { return part.second.to == part.second.from; };
  if (batch.job.empty()) fail(ErrorKind::Invalid, "a batch needs a job's name");
  if (std::ranges::any_of(batch.ranges, is_backward) || std::ranges::all_of(batch.ranges, is_empty))
    fail(ErrorKind::Invalid, "a batch must cover some offsets, in ranges that do not end before they start");
  source_ = std::move(batch);
}

void Transaction::rely_on(std::shared_ptr<const Snapshot> read) {
  if (read->schema->fingerprint != base_->schema->fingerprint || read->config->properties != base_->config->properties)
    throw LostRace(
        fmt::format("{}: its columns or properties changed during the write; nothing was written", read->path));
  base_ = options_.read = std::move(read);
  can_repeat_ = false;
}

Stage::Summary Transaction::summary() const {
  return options_.distant != nullptr ? options_.distant->summary() : stage().summary();
}

bool Transaction::overwrites() const { return !operations_.empty() && is_overwrite(*operations_.begin()); }

WriteMode Transaction::mode() const {
  if (overwrites()) return WriteMode::Overwrite;
  const Stage::Summary rows = summary();
  const bool only_inserts =
      operations_ == std::set{Operation::Insert} && !rows.has_deletes && takes_plain_inserts(config());
  return !rows.has_edits && (config().key_fields.empty() || only_inserts) ? WriteMode::Append : WriteMode::Merge;
}

std::string Transaction::operation_name() const {
  const bool has_rows = summary().has_rows;
  if (overwrites()) {
    if (operations_.contains(Operation::OverwriteTable) || config().partition_fields.empty())
      return "INSERT_OVERWRITE_TABLE";
    return has_rows || options_.replaced_partitions.empty() ? "INSERT_OVERWRITE" : "DELETE_PARTITION";
  }
  if (schema_change_ && !has_rows) return "ALTER_SCHEMA";
  if (mode() == WriteMode::Append) return "INSERT";
  return operations_ == std::set{Operation::Delete} && !summary().has_puts ? "DELETE" : "UPSERT";
}

Turn::Scope Transaction::scope() const {
  const Stage::Summary rows = summary();
  if (schema_change_ || operations_.contains(Operation::OverwriteTable) || config().has_global_keys() ||
      rows.everywhere || config().version < 8)
    return Turn::kWholeTable;
  Turn::Scope scope = 0;
  for (const std::string& path : rows.partitions) scope |= Turn::scope_of(path);
  for (const std::string& path : options_.replaced_partitions) scope |= Turn::scope_of(path);
  return scope == 0 ? Turn::kWholeTable : scope;
}

// Whether it is known to change nothing, before any key is looked up.
bool Transaction::is_empty() const {
  if (summary().has_rows || schema_change_ || source_ || !remembered_.empty()) return false;
  const bool is_whole = operation_name() == "INSERT_OVERWRITE_TABLE";
  return !overwrites() || std::ranges::all_of(base_->partitions, [&](const auto& partition) {
    return partition.second.slices.empty() ||
           (!is_whole && std::ranges::count(options_.replaced_partitions, partition.first) == 0);
  });
}

// Whatever else `work` throws ends the transaction.
void Transaction::until_won(const std::function<void()>& work) {
  try {
    while (true) {
      try {
        try {
          return work();
        } catch (const Error& error) {
          if (attempt_ && attempt_->pending) attempt_->pending->explain(error);
          throw;
        }
      } catch (const LostRace&) {
        if (attempt_ && attempt_->pending) attempt_->pending->give_up();
        attempt_.reset();
        if (!can_repeat_) throw;
      }
      options_.turn->lose();
    }
  } catch (const std::exception&) {
    attempt_.reset();
    stage_.reset();
    options_.turn.reset();
    throw;
  }
}

void Transaction::prepare(const ProgressCallback& progress) {
  if (!stage_ || attempt_) fail_finished();
  until_won([&] { begin_attempt(progress); });
}

void Transaction::begin_attempt(const ProgressCallback& progress) {
  attempt_ = std::make_unique<Attempt>();
  if (!options_.turn) options_.turn = std::make_shared<Turn>(table_->env(), table_->path());
  if (options_.refuses_repeats) stage_->refuse_repeats();
  if (options_.skips_empty && is_empty()) return;
  table_->create();
  options_.turn->widen(scope());
  options_.turn->wait(progress);
  attempt_->metadata = {.operation = operation_name(), .extra = extra_};
  const auto no_plan = [count_round = options_.turn->round_counter()](const timeline::StepContext& /*step*/) {
    count_round();
    return std::string();
  };
  attempt_->pending =
      std::make_unique<PendingWrite>(table_, Intent{attempt_->metadata.operation, overwrites(), no_plan});

  const Snapshot& now = attempt_->pending->snapshot();
  follow(now);
  refuse_erasing(now);
  WriteResult& result = attempt_->result;
  result.already_applied = source_ && has_batch(now, *source_);
  if (!result.already_applied) {
    if (options_.guard) options_.guard(now);
    if (source_) attempt_->metadata.extra.merge(describe_batch(now, *source_));
    write(progress);
  }
  const bool changes_nothing = !schema_change_ && !source_ && attempt_->metadata.stats.empty() &&
                               result.partitions_replaced == 0 && attempt_->remembered.empty();
  if (result.already_applied || (options_.skips_empty && changes_nothing))
    std::exchange(attempt_->pending, nullptr)->withdraw();
}

// Brings the buffered rows to the table's present columns and settings, as if they had been written just before those.
void Transaction::follow(const Snapshot& now) {
  check_writable(now);
  // Readers name a file's columns by its instant, so that must be later than the change that named them.
  if (now.schema->history.upper_bound(attempt_->pending->instant()) != now.schema->history.end()) {
    throw LostRace(fmt::format("{}: its columns changed as the write began; nothing was written", now.path));
  }
  Properties settings = base_->config->properties;
  settings[timeline::key::kChecksum] = now.config->get(timeline::key::kChecksum);
  const bool has_same_columns = now.schema->fingerprint == base_->schema->fingerprint;
  if (has_same_columns && (settings == now.config->properties || base_->config->properties == now.config->properties))
    return;
  const std::string message =
      fmt::format("{}: its columns or properties changed during the write; nothing was written", now.path);
  // After a restore, the identities of its columns may never have been.
  const timeline::Instant* restore = now.timeline->last_completed("restore");
  const std::string unseen = std::max(restore == nullptr ? "" : restore->position(), now.archive->last_write());
  if (!has_same_columns && unseen > base_->timeline->complete_until()) can_repeat_ = false;
  if (!can_repeat_) throw LostRace(message);
  const bool has_rows = summary().has_rows;
  // The identities that its own new columns were to have may have been given to others.
  const bool is_tangled = has_rows && schema_change_ && !has_same_columns && now.schema->current_ids() != nullptr;
  if (is_tangled || !has_same_layout(*base_->config, *now.config)) throw Error(ErrorKind::Conflict, message);

  const timeline::ColumnId* earlier_ids =
      now.schema->ids_at(base_->commits.empty() ? "0" : base_->commits.rbegin()->first);
  const auto earlier = std::exchange(base_, std::make_shared<Snapshot>(now));
  const auto earlier_columns = snapshot_->schema->data;
  std::erase_if(options_.column_changes,
                [&](const ColumnChange& change) { return has_rows && has_column(*now.schema, change.path); });
  schema_change_.reset();
  if (!options_.column_changes.empty()) schema_change_.emplace(now, options_.column_changes);
  snapshot_ = with_columns(base_, schema_change_);
  const auto lineage = has_same_columns ? slice::Lineage() : slice::Lineage{now.schema->current_ids(), earlier_ids};
  stage_->rebase(snapshot_, lineage);
  const bool sets_nulls =
      operations_.contains(Operation::Upsert) && config().merge.partial == timeline::PartialMode::Never;
  if (!before_addition_ && sets_nulls &&
      lacks_any(earlier_columns->fields(), snapshot_->schema->data->fields(), lineage))
    before_addition_ = earlier;
}

// Its rows can pass for older than a new column only until someone gives that column values.
void Transaction::refuse_erasing(const Snapshot& now) {
  if (!before_addition_) return;
  for (const auto& [time, commit] : now.commits) {
    const auto schema = commit->metadata.extra.find("schema");
    if (before_addition_->commits.contains(time) || commit->metadata.stats.empty() || timeline::is_service(*commit) ||
        (schema != commit->metadata.extra.end() && schema->second == before_addition_->schema->json))
      continue;
    can_repeat_ = false;
    throw LostRace(fmt::format("{}: another writer added a column and the commit {} filled it; nothing was written",
                               now.path, time));
  }
}

void Transaction::write(const ProgressCallback& progress) {
  Attempt& attempt = *attempt_;
  PendingWrite& pending = *attempt.pending;
  const auto planned_on = options_.read ? base_ : std::make_shared<const Snapshot>(pending.snapshot());
  const auto snapshot = std::make_shared<Snapshot>(*planned_on);
  describe_schema(*snapshot);
  attempt.metadata.extra[kWriterKey] = TARN_VERSION;
  const WriteOptions how{mode(), schema_change_ && schema_change_->outdates_partial_blocks(),
                         (!options_.read && !before_addition_) || table_->env()->rules_off.contains("read")};
  Stage::Written written = options_.distant != nullptr ? options_.distant->write(*snapshot, pending, how)
                                                       : stage_->write(snapshot, pending, how, progress);
  attempt.metadata.stats = std::move(written.stats);
  attempt.result = written.counts;
  attempt.result.updated += edited_.updated;
  attempt.result.deleted += edited_.deleted;
  if (overwrites()) replace_partitions(*snapshot);
  for (const auto& [partition, key] : written.held) {
    if (attempt.metadata.replaced.contains(partition)) continue;
    throw Error(
        ErrorKind::Invalid,
        fmt::format(
            "the key {} is held in the partition {}, which this overwrite does not replace, and keys are unique "
            "across partitions; nothing was written",
            key, partition),
        {.key = key});
  }

  Reliance reliance{
      std::move(written.footprints), {}, schema_change_ || attempt.metadata.operation == "INSERT_OVERWRITE_TABLE"};
  for (const auto& [partition, ids] : attempt.metadata.replaced) reliance.replaced.insert(partition);
  attempt.remembered = std::move(written.remembered);
  for (const auto& [partition, keys] : remembered_) {
    attempt.remembered[partition].append(keys);
    reliance.footprints.push_back(footprint_of(partition, keys, config()));
  }
  for (const auto& [partition, keys] : attempt.remembered) {
    pending.add_segment(index::DeleteLedger(*table_->env(), *snapshot, partition).encode(pending.instant(), 0, keys));
    written.in_ledger[partition] += keys.size();
  }
  for (const auto& [partition, count] : written.in_ledger)
    attempt.metadata.extra[std::string(kLedgerKey) + partition] = std::to_string(count);
  attempt.window.emplace(*table_->env(), planned_on, pending.instant(), std::move(reliance));
}

void Transaction::describe_schema(Snapshot& snapshot) {
  if (schema_change_) snapshot.schema = schema_change_->schema_at(attempt_->pending->instant());
  const timeline::TableSchema& schema = *snapshot.schema;
  attempt_->metadata.extra["schema"] = schema.json;
  if (schema.current_ids() == nullptr) return;
  attempt_->metadata.extra[timeline::kInternalSchemaKey] = schema.ids_json;
  if (schema_change_) attempt_->pending->add_schema_history(schema.history_json);
}

void Transaction::replace_partitions(const Snapshot& snapshot) {
  timeline::CommitMetadata& metadata = attempt_->metadata;
  for (const auto& stat : metadata.stats) metadata.replaced[stat.partition];
  for (const auto& path : options_.replaced_partitions) metadata.replaced[path];
  // A partition whose rows were all deletes gets no file.
  for (const std::string& path : summary().partitions) {
    if (!snapshot.config->has_global_keys()) metadata.replaced[path];
  }
  for (const auto& [path, partition] : snapshot.partitions) {
    if (partition.slices.empty()) continue;
    if (metadata.operation != "INSERT_OVERWRITE_TABLE" && !metadata.replaced.contains(path)) continue;
    for (const auto& slice : partition.slices) metadata.replaced[path].push_back(slice.file_id);
    ++attempt_->result.partitions_replaced;
  }
}

void Transaction::check(const Snapshot& now) const {
  if (source_ && !table_->env()->rules_off.contains("offsets") &&
      stored_offsets(now, source_->job) != stored_offsets(attempt_->pending->snapshot(), source_->job)) {
    throw LostRace(
        fmt::format("{}: another writer has committed for the job {}; nothing was written", now.path, source_->job));
  }
  if (options_.guard) options_.guard(now);
  attempt_->window.value().check(now);
  if (!attempt_->reviewed_after) return;
  for (const auto& [time, commit] : now.commits) {
    if (commit->instant.position() > attempt_->reviewed_after && !timeline::is_service(*commit))
      throw LostRace(fmt::format("{}: another writer committed while its checks ran; nothing was written", now.path));
  }
}

void Transaction::submit_to_review(const Snapshot& now) {
  const timeline::CommitMetadata& metadata = attempt_->metadata;
  if (now.config->get(kChecksSetting).empty() || (metadata.stats.empty() && metadata.replaced.empty())) return;
  const auto schema = schema_change_ ? schema_change_->schema_at(attempt_->pending->instant()) : now.schema;
  if (review(make_candidate(table_->env(), now, attempt_->pending->expose(metadata), schema)))
    attempt_->reviewed_after = now.last_position();
}

WriteResult Transaction::commit(const ProgressCallback& progress) {
  if (!stage_) fail_finished();
  until_won([&] {
    if (!attempt_) begin_attempt(progress);
    if (!attempt_->pending) return;
    options_.turn->wait(progress);
    // Most losses show here, while the files are still out of sight. The step then has little left to look at.
    const SnapshotPtr now = table_->snapshot();
    check(*now);
    submit_to_review(*now);
    const auto count_round = options_.turn->round_counter();
    attempt_->pending->commit(attempt_->metadata, [&](const timeline::Timeline& timeline) {
      count_round();
      if (!attempt_->window.value().has_checked(timeline)) check(*table_->snapshot());
    });
    attempt_->result.instant = attempt_->pending->instant();
  });
  const auto attempt = std::move(attempt_);
  attempt->result.retries = std::exchange(options_.turn, nullptr)->losses();
  remembered_ = std::move(attempt->remembered);
  stage_.reset();
  return attempt->result;
}

}  // namespace tarn::table
