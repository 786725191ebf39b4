// Changes to one table that become one commit. They are buffered, and take their place on the timeline only in
// prepare(), so a transaction that is refused or dropped before then leaves no trace.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "slice/key_columns.h"
#include "table/change_batch.h"
#include "table/schema_change.h"
#include "table/table.h"
#include "tarn/progress.h"
#include "timeline/commit_metadata.h"

namespace tarn::table {

class PendingWrite;
class Stage;

struct TransactionOptions {
  // What the changes were worked out from, which edits need. The commit conflicts unless it is still the latest.
  std::shared_ptr<const timeline::Snapshot> read;
  std::vector<ColumnChange> column_changes;      // Batches have the changed columns.
  std::vector<std::string> replaced_partitions;  // An overwrite replaces these too, whether or not they get rows.
  bool refuses_repeats = false;                  // Two rows of one key are an error.
  bool skips_empty = false;                      // If nothing changes, nothing is committed, and there is no instant.
};

// Keys deleted at some ordering value, by partition.
using RememberedDeletes = std::map<std::string, slice::KeyColumns>;

class Transaction {
 public:
  // Throws if tarn may not, or cannot correctly, write the table.
  explicit Transaction(std::shared_ptr<Table> table, TransactionOptions options = {});
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  // The data columns that batches must match.
  const std::shared_ptr<arrow::Schema>& schema() const { return snapshot_->schema->data; }
  const timeline::TableConfig& config() const { return *snapshot_->config; }

  // Thread safe. Keeps the good rows, and returns the others in row order. An overwrite with no rows still needs
  // one empty batch, to say what it is.
  std::vector<BadRow> add(const ChangeBatch& batch);
  // See Editor. Edits apply before the batches.
  void edit(const Edits& edits);
  void put(const std::shared_ptr<arrow::RecordBatch>& rows);

  // Stored in the commit.
  void set_metadata(const std::string& key, std::string value);
  // Those that the commit adds to the ledger. More may be added until prepare().
  RememberedDeletes& remembered() { return remembered_; }

  // Begins the instant and writes the files. commit() does so itself if need be.
  void prepare(const ProgressCallback& progress = {});
  WriteResult commit(const ProgressCallback& progress = {});

 private:
  Stage& stage() const;
  bool overwrites() const;
  bool appends() const;
  std::string operation_name() const;
  void check_current(const timeline::Snapshot& now) const;
  void write(const ProgressCallback& progress);
  void describe_schema(timeline::Snapshot& snapshot);
  void replace_partitions(const timeline::Snapshot& snapshot);
  bool changes_nothing() const;

  const std::shared_ptr<Table> table_;
  const TransactionOptions options_;
  const std::shared_ptr<const timeline::Snapshot> base_;
  const std::optional<SchemaChange> schema_change_;
  const std::shared_ptr<const timeline::Snapshot> snapshot_;  // `base_` in the changed columns.

  std::mutex mutex_;
  std::set<Operation> operations_;
  std::unique_ptr<Stage> stage_;  // Null once prepared.
  std::unique_ptr<PendingWrite> pending_;
  bool is_skipped_ = false;
  RememberedDeletes remembered_;
  timeline::CommitMetadata metadata_;
  WriteResult result_;
};

}  // namespace tarn::table
