// One table on storage: its snapshots and its settings. Thread safe.
#pragma once

#include <arrow/type_fwd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/env.h"
#include "tarn/options.h"
#include "timeline/snapshot_loader.h"

namespace tarn::table {

struct TableName {
  std::string database;
  std::string name;
  std::string path;          // Absolute.
  bool is_attached = false;  // The name is in the catalog, and the files are elsewhere.
};

class Table {
 public:
  // Null if there is no table at `path`.
  static std::shared_ptr<Table> open(std::shared_ptr<Env> env, const std::string& path);

  // A table that exists only in memory until create() or its first commit, so that a refused load leaves nothing.
  static std::shared_ptr<Table> define(std::shared_ptr<Env> env, const TableName& name, const arrow::Schema& schema,
                                       const TableOptions& options);

  Table(std::shared_ptr<Env> env, std::string path, std::shared_ptr<const timeline::Snapshot> definition);

  const std::shared_ptr<Env>& env() const { return env_; }
  const std::string& path() const { return path_; }

  // `as_of` is an instant or a time; empty for the latest.
  std::shared_ptr<const timeline::Snapshot> snapshot(const std::string& as_of = "");
  // The same, with its files kept from the cleaner for as long as the result lives.
  std::shared_ptr<const timeline::Snapshot> pinned_snapshot(const std::string& as_of = "");
  // With the archived commits that a checkpoint leaves out. It is read afresh.
  std::shared_ptr<const timeline::Snapshot> snapshot_with_archive();

  // Writes a defined table to storage, if it is not there yet, and returns whether this made it. Throws Conflict if
  // another writer got there first, unless this is to share a table of the same definition.
  bool create(bool shares = false);

  // Returns one sentence for each thing that it changed.
  std::vector<std::string> set_properties(const Properties& changes);

  void unset_properties(const std::vector<std::string>& names);
  // Changes the name in its properties, and moves nothing.
  void set_name(const TableName& name);

  // Returns true if the instant has committed, or else rolls it back.
  bool resolve(const std::string& instant);

 private:
  void edit_properties(const std::function<void(Properties&)>& edit);

  const std::shared_ptr<Env> env_;
  const std::string path_;
  const std::shared_ptr<const timeline::Snapshot> definition_;
  std::atomic<bool> created_;
  timeline::SnapshotLoader loader_;
};

// A comma list in a commit's metadata. All such lists count, and not only the latest.
inline constexpr const char* kLoadedFilesKey = "tarn.loaded.files";

// Those of the commits since the table was last overwritten whole.
std::set<std::string> loaded_files(const timeline::Snapshot& snapshot);

}  // namespace tarn::table
