#include "sql/statements/table_write.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <duckdb/common/allocator.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/error.h"
#include "services/upkeep.h"
#include "sources/conform.h"
#include "sql/lake_transaction.h"

namespace tarn::sql {
namespace {

using Fill = std::function<Filled(const WriteTarget&)>;

WriteResult write_draft(const Request& request, const table::TableName& name, const Fill& fill, WriteKind kind) {
  duckdb::MetaTransaction& outer = request.context().ActiveTransaction();
  try {
    if (outer.IsReadOnly()) fail(ErrorKind::Denied, "the transaction is read-only");
    const auto table = request.open_authorized(name);
    LakeTransaction& transaction = LakeTransaction::of(request.context());
    changes::Draft& draft = transaction.draft_of(table);
    const Filled filled = fill({draft.copy(), transaction.current(*table).snapshot});
    WriteResult result = draft.apply(*filled.transaction, request.progress);
    result.superseded += filled.superseded;
    if (kind.adds_rows) request.guard().check_drafted(name.path, result.bytes_written);
    return result;
  } catch (const std::exception&) {
    request.context().CancelTransaction();
    duckdb::ValidChecker::Invalidate(outer, "a write has failed");
    throw;
  }
}

// A transaction of DuckDB's holds the snapshot for as long as the statement reads.
Filled fill_alone(const Request& request, const std::shared_ptr<table::Table>& table,
                  const std::shared_ptr<table::Turn>& turn, const Fill& fill) {
  duckdb::Connection& connection = request.session.connection();
  connection.BeginTransaction();
  Filled filled;
  std::exception_ptr failure;
  try {
    filled = fill({table, LakeTransaction::of(request.context()).pinned(*table), turn});
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  // Not by a ROLLBACK statement, which a cancel could interrupt.
  request.context().CancelTransaction();
  request.context().transaction.Rollback(nullptr);
  if (failure) std::rethrow_exception(failure);
  // DuckDB's allocator keeps what the query has freed, which a large commit needs.
  MemoryBudget& buffers = table->env()->write_buffers;
  if (!buffers.try_reserve(0, buffers.limit_bytes() / 2)) duckdb::Allocator::FlushAll();
  return filled;
}

}  // namespace

void check_quota(const Request& request, table::Transaction& transaction, const table::Table& table) {
  if (!request.guard().has_storage_quota()) return;
  transaction.prepare(request.progress);
  request.guard().check_storage(table.path());
}

WriteResult write_table(const Request& request, const table::TableName& name, const Fill& fill, WriteKind kind) {
  if (kind.adds_rows) request.guard().check_storage(name.path);
  if (request.in_transaction()) return write_draft(request, name, fill, kind);
  const auto table = request.open_authorized(name);
  auto turn = std::make_shared<table::Turn>(table->env(), table->path());
  while (true) {
    // Before it reads, or what it read would be out of date by its turn.
    turn->wait(request.progress);
    try {
      Filled filled = fill_alone(request, table, turn, fill);
      if (kind.adds_rows) check_quota(request, *filled.transaction, *table);
      WriteResult result = filled.transaction->commit(request.progress);
      result.superseded += filled.superseded;
      // Its pin and its reservation would hold up its own upkeep.
      filled.transaction.reset();
      turn.reset();
      result.upkeep_problem = services::keep_up_after(table, result.instant, request.progress);
      return result;
    } catch (const LostRace&) {
      if (!kind.can_repeat) throw;
    }
    turn->lose();
  }
}

Reply report(const WriteResult& result, std::vector<std::string> notices) {
  std::string text =
      fmt::format("inserted {}, updated {}, deleted {}", result.inserted, result.updated, result.deleted);
  if (result.superseded > 0) text += fmt::format(", superseded {}", result.superseded);
  if (result.not_found > 0) text += fmt::format(", not found {}", result.not_found);
  if (result.partitions_replaced > 0) text += fmt::format(", partitions replaced {}", result.partitions_replaced);
  notices.push_back(std::move(text));
  if (!result.upkeep_problem.empty()) notices.push_back(result.upkeep_problem);
  return std::make_shared<Rows>(std::move(notices), result);
}

std::shared_ptr<arrow::RecordBatch> to_table_rows(const arrow::Schema& table, const std::vector<std::string>& names,
                                                  const arrow::ArrayVector& columns) {
  arrow::FieldVector fields;
  for (std::size_t i = 0; i < names.size(); ++i) fields.push_back(arrow::field(names[i], columns[i]->type()));
  const auto given = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), columns.at(0)->length(), columns);
  const sources::Conformed conformed = sources::conform(*given, table, {.operation = Operation::Insert});
  if (!conformed.bad.empty())
    fail(ErrorKind::Invalid, "column {}: {}", conformed.bad[0].column, conformed.bad[0].reason);
  return conformed.rows;
}

}  // namespace tarn::sql
