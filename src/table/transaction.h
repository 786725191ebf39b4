// Changes to one table that become one commit. They are buffered, and take their place on the timeline only in
// prepare(), so a transaction that is refused or dropped before then leaves no trace. After losing to another
// writer it plans and writes them again, under a new instant.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "slice/key_columns.h"
#include "table/change_batch.h"
#include "table/pending_write.h"
#include "table/schema_change.h"
#include "table/stage.h"
#include "table/table.h"
#include "table/turn.h"
#include "tarn/progress.h"
#include "timeline/commit_metadata.h"

namespace tarn::table {

// Rows that other processes hold, and write.
class DistantStage {
 public:
  virtual ~DistantStage() = default;
  virtual Stage::Summary summary() const = 0;
  // It is called again for each attempt.
  virtual Stage::Written write(const timeline::Snapshot& snapshot, PendingWrite& pending,
                               const WriteOptions& options) = 0;
};

struct TransactionOptions {
  // What the changes were worked out from, which edits need. Only the caller can work them out again, so the commit
  // throws LostRace where it would otherwise try again.
  std::shared_ptr<const timeline::Snapshot> read;
  std::shared_ptr<Turn> turn;                    // For a caller that does try again.
  std::vector<ColumnChange> column_changes;      // Batches have the changed columns.
  std::vector<std::string> replaced_partitions;  // An overwrite replaces these too, whether or not they get rows.
  bool refuses_repeats = false;                  // Two rows of one key are an error.
  bool skips_empty = false;                      // If nothing changes, nothing is committed, and there is no instant.
  // May throw. It is called with the latest snapshot, the last time within the commit step.
  std::function<void(const timeline::Snapshot&)> guard;
  // In place of any batches or edits. It must outlive the transaction.
  DistantStage* distant = nullptr;
  Operation distant_operation = Operation::Upsert;
  bool refreshes_view = false;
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
  // Stored rows that it looked at and left alone. They too must not change meanwhile.
  void probe(const Edits& rows);

  // Stored in the commit.
  void set_metadata(const std::string& key, std::string value);
  void set_source(SourceBatch batch);
  // Before prepare(): as TransactionOptions::read, for a caller that has only now found that it read the table.
  void rely_on(std::shared_ptr<const timeline::Snapshot> read);
  // Those that the commit adds to the ledger. More may be added until prepare().
  RememberedDeletes& remembered() { return remembered_; }

  // Begins the instant and writes the files. commit() does so itself if need be.
  void prepare(const ProgressCallback& progress = {});
  WriteResult commit(const ProgressCallback& progress = {});

 private:
  struct Attempt;

  Stage& stage() const;
  Stage::Summary summary() const;
  bool overwrites() const;
  WriteMode mode() const;
  std::string operation_name() const;
  Turn::Scope scope() const;
  bool is_empty() const;
  void until_won(const std::function<void()>& work);
  void begin_attempt(const ProgressCallback& progress);
  void follow(const timeline::Snapshot& now);
  void refuse_erasing(const timeline::Snapshot& now);
  void write(const ProgressCallback& progress);
  void describe_schema(timeline::Snapshot& snapshot);
  void replace_partitions(const timeline::Snapshot& snapshot);
  void check(const timeline::Snapshot& now) const;
  void submit_to_review(const timeline::Snapshot& now);

  const std::shared_ptr<Table> table_;
  TransactionOptions options_;
  std::shared_ptr<const timeline::Snapshot> base_;
  std::optional<SchemaChange> schema_change_;
  std::shared_ptr<const timeline::Snapshot> snapshot_;  // `base_` in the changed columns.
  // The table as it was before another writer added a column that the upserted rows lack. Null if none has.
  std::shared_ptr<const timeline::Snapshot> before_addition_;
  bool can_repeat_;  // Whether it starts again by itself.

  std::mutex mutex_;
  std::set<Operation> operations_;
  std::unique_ptr<Stage> stage_;  // Null once it has ended.
  WriteResult edited_;
  Properties extra_;
  std::optional<SourceBatch> source_;
  RememberedDeletes remembered_;
  std::unique_ptr<Attempt> attempt_;
};

}  // namespace tarn::table
