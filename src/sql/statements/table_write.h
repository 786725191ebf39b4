// Commits what a statement writes: to the table, or within BEGIN and COMMIT to its draft.
#pragma once

#include <functional>
#include <memory>

#include "sql/statements/request.h"
#include "table/transaction.h"

namespace tarn::sql {

// The statement's queries read the table in this snapshot.
struct WriteTarget {
  std::shared_ptr<table::Table> table;
  std::shared_ptr<const timeline::Snapshot> snapshot;
  std::shared_ptr<table::Turn> turn;
};

struct Filled {
  std::unique_ptr<table::Transaction> transaction;
  std::int64_t superseded = 0;       // Changes that it was never given.
  std::vector<std::string> columns;  // Those that its query gave values for.
};

struct WriteKind {
  bool can_repeat = true;  // Outside a transaction, `fill` then runs again after a conflict.
  bool adds_rows = false;  // So a storage quota can refuse it.
};

// The caller has authorized it.
WriteResult write_table(const Request& request, const table::TableName& name,
                        const std::function<Filled(const WriteTarget&)>& fill, WriteKind kind = {});

// Writes its files, and throws if they pass the tenant's storage quota.
void check_quota(const Request& request, table::Transaction& transaction, const table::Table& table);

Reply report(const WriteResult& result, std::vector<std::string> notices = {});

// These columns of the table, in its own types; the others are null. Throws Invalid for a value that would change.
std::shared_ptr<arrow::RecordBatch> to_table_rows(const arrow::Schema& table, const std::vector<std::string>& names,
                                                  const arrow::ArrayVector& columns);

}  // namespace tarn::sql
