// Reads a table's snapshots from storage, keeping what does not change between them. Thread safe; writes nothing.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::timeline {

// Every file in the table's partitions.
Listing list_data_files(Env& env, const std::string& table_path);

class SnapshotLoader {
 public:
  // Only without the checkpoint does a snapshot have the archived commits from before its horizon.
  SnapshotLoader(std::shared_ptr<Env> env, std::string table_path, bool uses_checkpoint = true);

  // `as_of` is an instant; empty for the latest. Throws NotFound if the table is gone, or that snapshot was cleaned.
  std::shared_ptr<const Snapshot> load(const std::string& as_of = "");
  // The last that load() gave, if any.
  std::shared_ptr<const Snapshot> last_loaded();

 private:
  std::shared_ptr<const Snapshot> load_once(const std::string& as_of);
  std::shared_ptr<const Snapshot> build(Snapshot snapshot);
  void hide_restored(Snapshot& snapshot) const;
  void read_history(Snapshot& snapshot);
  void read_archived(const Snapshot& snapshot);
  void read_commits(Snapshot& snapshot);
  std::shared_ptr<const TableSchema> resolve_schema(const Snapshot& snapshot);
  std::string clean_floor(const Snapshot& snapshot) const;
  void refuse_cleaned(const Snapshot& snapshot);

  const std::shared_ptr<Env> env_;
  const std::string path_;
  const bool uses_checkpoint_;

  std::mutex mutex_;  // Held across loops on `env.io`, whose bodies are plain storage calls and never take it.
  std::shared_ptr<const Snapshot> latest_;
  Commits active_commits_;

  // What lies before the active timeline changes only when its start moves.
  std::string history_key_;
  std::string archived_until_;  // By the checkpoint.
  std::shared_ptr<const Archive> archive_;
  std::shared_ptr<const Listing> listing_;
};

}  // namespace tarn::timeline
