// The rows of one transaction, on their way from batches to files.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/editor.h"
#include "table/partition_writer.h"

namespace tarn::table {

// Whether an Insert can add its rows without looking for their keys.
bool takes_plain_inserts(const timeline::TableConfig& config);
void add_counts(const WriteResult& more, WriteResult& counts);

// add() and editor() are thread safe.
class Stage {
 public:
  struct Written {
    std::vector<timeline::WriteStat> stats;
    WriteResult counts;  // Its rows are those of the batches.
    std::map<std::string, slice::KeyColumns> remembered;
    std::map<std::string, std::string> held;  // See Settlement.
    std::vector<Footprint> footprints;
    std::map<std::string, std::size_t> in_ledger;  // Remembered deletes that are stored already.
  };

  struct Summary {
    bool has_rows = false;
    bool has_deletes = false;
    bool has_edits = false;
    bool has_puts = false;
    bool everywhere = false;  // Some rows name no partition.
    std::set<std::string> partitions;
  };

  Stage(std::shared_ptr<Env> env, std::shared_ptr<const timeline::Snapshot> snapshot, bool prefixed_keys);

  std::vector<BadRow> add(const ChangeBatch& batch);
  Editor& editor();
  // Brings the batches to another snapshot's columns and settings. There must be no edits.
  void rebase(std::shared_ptr<const timeline::Snapshot> snapshot, slice::Lineage lineage);

  Summary summary() const;
  void refuse_repeats() const;

  // Without edits, it may be called again for another attempt.
  Written write(const std::shared_ptr<const timeline::Snapshot>& snapshot, Output& pending, const WriteOptions& options,
                const ProgressCallback& progress);

 private:
  using Jobs = std::vector<std::pair<std::string, std::vector<Run>>>;

  Jobs events_by_partition(const timeline::Snapshot& snapshot) const;
  void settle_events(const timeline::Snapshot& snapshot, bool overwrites, Editor& editor, Written& written) const;
  Jobs plan_jobs(const timeline::Snapshot& snapshot, const ChangeBuffer& settled) const;
  void complete_counts(WriteResult& counts) const;

  const std::shared_ptr<Env> env_;
  std::shared_ptr<const timeline::Snapshot> snapshot_;
  const bool prefixed_keys_;
  std::unique_ptr<const RowPreparer> preparer_;
  std::shared_ptr<const slice::RowPacker> packer_;
  ChangeBuffer buffer_;
  std::mutex mutex_;
  std::optional<Editor> editor_;
};

}  // namespace tarn::table
