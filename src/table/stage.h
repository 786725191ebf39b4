// The rows of one transaction, on their way from batches to files.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/editor.h"
#include "table/partition_writer.h"

namespace tarn::table {

// add() and editor() are thread safe.
class Stage {
 public:
  struct Written {
    std::vector<timeline::WriteStat> stats;
    WriteResult counts;  // Its rows are those of the batches.
    std::map<std::string, slice::KeyColumns> remembered;
    std::map<std::string, std::string> held;  // See Settlement.
  };

  Stage(std::shared_ptr<Env> env, std::shared_ptr<const timeline::Snapshot> snapshot, bool prefixed_keys);

  std::vector<BadRow> add(const ChangeBatch& batch);
  // The first call says which snapshot addresses are in.
  Editor& editor(const std::shared_ptr<const timeline::Snapshot>& snapshot);

  const ChangeBuffer& buffer() const { return buffer_; }
  bool has_puts() const;
  // Whether an Insert can add its rows without looking for their keys.
  bool takes_plain_inserts() const;
  void refuse_repeats() const;

  Written write(const std::shared_ptr<const timeline::Snapshot>& snapshot, PendingWrite& pending, WriteMode mode,
                bool folds_partial_blocks, const ProgressCallback& progress);

 private:
  using Jobs = std::vector<std::pair<std::string, std::vector<Run>>>;

  Jobs events_by_partition(const timeline::Snapshot& snapshot) const;
  void settle_events(const std::shared_ptr<const timeline::Snapshot>& snapshot, bool overwrites, Written& written);
  Jobs plan_jobs(const timeline::Snapshot& snapshot) const;
  void complete_counts(WriteResult& counts) const;

  const std::shared_ptr<Env> env_;
  const std::shared_ptr<const timeline::TableConfig> config_;
  const bool prefixed_keys_;
  const RowPreparer preparer_;
  ChangeBuffer buffer_;
  std::mutex mutex_;
  std::optional<Editor> editor_;
};

}  // namespace tarn::table
