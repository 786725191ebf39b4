#include "tarn/table.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "api/add_rows.h"
#include "api/on_spark.h"
#include "api/stream.h"
#include "base/error.h"
#include "changes/change_feed.h"
#include "metastore/publish.h"
#include "services/doctor.h"
#include "services/upgrade.h"
#include "services/upkeep.h"
#include "table/offsets.h"
#include "table/scan.h"
#include "table/transaction.h"

namespace tarn {

struct Transaction::State {
  std::shared_ptr<table::Table> table;
  std::unique_ptr<table::Transaction> inner;  // Null once it has committed or failed.
  std::uint64_t next_sequence = 0;

  // Takes it out, so that a failure leaves nothing that could be committed.
  std::unique_ptr<table::Transaction> take() {
    if (!inner) fail(ErrorKind::Invalid, "the transaction has already ended");
    return std::move(inner);
  }
};

Table::Table(std::shared_ptr<table::Table> table) : table_(std::move(table)) {}

const std::string& Table::path() const { return table_->path(); }
void Table::schema(ArrowSchema* out) const { check(arrow::ExportSchema(*table_->snapshot()->schema->data, out)); }
Properties Table::properties() const { return table_->snapshot()->config->properties; }
std::vector<std::string> Table::set_properties(const Properties& changes) const {
  std::vector<std::string> notices = table_->set_properties(changes);
  metastore::publish_or_tell(*table_, notices);
  return notices;
}

Scan Table::scan(const ScanOptions& options) const {
  return {std::make_shared<table::Scan>(table_->env(), table_->pinned_snapshot(options.as_of), options), options};
}

ChangeShare Table::change_range(const std::string& since, const std::string& until) const {
  const changes::ChangeRange range(table_->snapshot(), since, until);
  changes::require_history(*table_->env(), range);
  return {range.since.empty() ? "earliest" : range.since, range.until.empty() ? "earliest" : range.until};
}

void Table::read_changes(const ChangeShare& share, ArrowArrayStream* out) const {
  const changes::ChangeRange range(table_->snapshot(), share.since, share.until);
  api::export_stream(changes::read_changes(table_->env(), range, share.share, share.shares), out);
}

Offsets Table::offsets(const std::string& job) const { return table::stored_offsets(*table_->snapshot(), job); }

bool Table::resolve(const std::string& instant) const { return table_->resolve(instant); }

std::vector<ServiceResult> Table::maintain(const MaintainOptions& options) const {
  if (!options.spark_submit.empty()) return api::maintain_on_spark(table_, options);
  return services::maintain(
      {.table = table_, .progress = options.progress, .dry_run = options.dry_run, .cluster = options.cluster},
      options.full);
}

Diagnosis Table::diagnose(const ProgressCallback& progress) const { return services::diagnose({table_, progress}); }

std::vector<ServiceResult> Table::repair(const RepairOptions& options) const {
  return services::repair({table_, options.progress}, options.accepts_loss);
}

UpgradeResult Table::upgrade(int version, const UpgradeOptions& options) const {
  return services::upgrade({table_, options.progress, options.dry_run}, version);
}

Transaction Table::begin() const {
  return Transaction(std::make_unique<Transaction::State>(table_, std::make_unique<table::Transaction>(table_)));
}

Scan::Scan(std::shared_ptr<const table::Scan> scan, const ScanOptions& options)
    : scan_(std::move(scan)), options_(std::make_shared<ScanOptions>(options)) {}

void Scan::schema(ArrowSchema* out) const { check(arrow::ExportSchema(*scan_->schema(), out)); }
std::size_t Scan::task_count() const { return scan_->tasks().size(); }

void Scan::read(ArrowArrayStream* out) const { api::export_stream(table::read_tasks(scan_, 0, task_count()), out); }

void Scan::read_task(std::size_t task, ArrowArrayStream* out) const {
  if (task >= task_count()) fail(ErrorKind::Invalid, "the scan has {} tasks, and no task {}", task_count(), task);
  api::export_stream(table::read_tasks(scan_, task, task + 1), out);
}

Transaction::Transaction(std::unique_ptr<State> state) : state_(std::move(state)) {}
Transaction::Transaction(Transaction&&) noexcept = default;
Transaction& Transaction::operator=(Transaction&&) noexcept = default;
Transaction::~Transaction() = default;

void Transaction::write(Operation operation, ArrowArrayStream* rows) {
  const auto reader = unwrap(arrow::ImportRecordBatchReader(rows), ErrorKind::Invalid);
  auto transaction = state_->take();
  api::add_rows(*transaction, operation, *reader, state_->next_sequence);
  state_->inner = std::move(transaction);
}

void Transaction::set_source(SourceBatch batch) {
  auto transaction = state_->take();
  transaction->set_source(std::move(batch));
  state_->inner = std::move(transaction);
}

WriteResult Transaction::commit(const ProgressCallback& progress) {
  WriteResult result = state_->take()->commit(progress);
  result.upkeep_problem = services::keep_up_after(state_->table, result.instant, progress);
  return result;
}

}  // namespace tarn
