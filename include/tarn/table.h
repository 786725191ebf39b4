// A handle on one Hudi table. Cheap to copy and safe to share between threads; each call sees the latest commit.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tarn/cluster.h"
#include "tarn/lookup.h"
#include "tarn/maintenance.h"
#include "tarn/options.h"
#include "tarn/scan.h"
#include "tarn/transaction.h"

namespace tarn {

namespace table {
class Table;
}

// One of so many parts of the changes between two positions. A file group's are all in one.
struct ChangeShare {
  std::string since;
  std::string until;
  int share = 0;
  int shares = 1;
};

class Table {
 public:
  const std::string& path() const;

  // Without the `_hoodie_` meta columns. The caller releases `out`.
  void schema(ArrowSchema* out) const;

  // The content of hoodie.properties.
  Properties properties() const;

  // Returns one sentence for each thing that it changed. Setting `tarn.writers` is the owner's consent to write a
  // table that another engine created.
  std::vector<std::string> set_properties(const Properties& changes) const;

  Scan scan(const ScanOptions& options = {}) const;

  // A bound is "earliest", "latest", an instant or a time. Throws NotFound if that history is lost.
  ChangeShare change_range(const std::string& since, const std::string& until = "latest") const;
  // In the columns of ChangeReader::poll(). The caller releases `out`.
  void read_changes(const ChangeShare& share, ArrowArrayStream* out) const;

  // Returns once its rows are loaded.
  Lookup open_lookup(const LookupOptions& options = {}) const;

  // Where the job's last commit ended, which is where it is to go on from.
  Offsets offsets(const std::string& job) const;

  // Settles a commit whose outcome was unknown: returns true if it stands, or else rolls it back for good.
  bool resolve(const std::string& instant) const;

  // Throws if tarn may not, or cannot correctly, write this table.
  Transaction begin() const;
  SpreadWrite begin_spread(Operation operation) const;

  // Runs the table services that are due. Writers and readers may be at work.
  std::vector<ServiceResult> maintain(const MaintainOptions& options = {}) const;
  // Reads every live file, and changes nothing.
  Diagnosis diagnose(const ProgressCallback& progress = {}) const;
  std::vector<ServiceResult> repair(const RepairOptions& options = {}) const;
  // To table version 6, 8 or 9, up or down. Throws Conflict while a writer is live.
  UpgradeResult upgrade(int version, const UpgradeOptions& options = {}) const;

 private:
  friend class Lake;
  explicit Table(std::shared_ptr<table::Table> table);

  std::shared_ptr<table::Table> table_;
};

}  // namespace tarn
