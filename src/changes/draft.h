// A private copy of a table, for a transaction of several statements. Each statement commits to the copy, which lies
// in $TMPDIR over the table's own files, and the table then gets the difference as one commit.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "table/transaction.h"

namespace tarn::changes {

// For one thread at a time.
class Draft {
 public:
  // Throws if tarn may not write the table.
  Draft(std::shared_ptr<table::Table> table, std::shared_ptr<const timeline::Snapshot> base);

  const std::shared_ptr<table::Table>& original() const { return table_; }
  const std::shared_ptr<table::Table>& copy() const { return copy_; }
  // Commits a transaction on the copy.
  WriteResult apply(table::Transaction& transaction, const ProgressCallback& progress);
  bool has_writes() const { return !remembered_.empty(); }

  // Throws Conflict if a commit since `base` wrote any of the same rows. Returns the instant, or nothing if no row
  // changed.
  std::string commit(const ProgressCallback& progress);

 private:
  std::shared_ptr<table::Table> table_;
  std::shared_ptr<const timeline::Snapshot> base_;
  std::shared_ptr<table::Table> copy_;
  std::map<std::string, table::RememberedDeletes> remembered_;  // For each of the copy's commits.
};

}  // namespace tarn::changes
