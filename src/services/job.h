// What every service is given, and the steps that they share.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "table/table.h"
#include "table/upkeep_settings.h"
#include "tarn/maintenance.h"
#include "timeline/commit_metadata.h"
#include "timeline/head.h"

namespace tarn::services {

using SnapshotPtr = std::shared_ptr<const timeline::Snapshot>;
// Nothing if there was nothing to do.
using Outcome = std::optional<ServiceResult>;

// How a writer's upkeep is shared out between its own thread and another.
enum class Pace : std::uint8_t {
  Whole,
  Quick,   // Only merges of small files.
  Beside,  // The rest. A merge leaves out the groups that the writer is still changing, to which it would lose.
};

struct Job {
  Env& env() const { return *table->env(); }
  storage::Storage& storage() const { return *env().storage; }

  // The latest. Throws unless tarn may change the table.
  SnapshotPtr snapshot() const;
  table::UpkeepSettings settings(const timeline::Snapshot& snapshot) const;
  // Its decision is not asked for while a restore is pending.
  void step(const timeline::Decide& decide) const;
  bool covers(const std::string& partition) const { return !partitions || partitions->contains(partition); }
  // "compacted", say, or "would compact".
  std::string verb(const std::string& past, const std::string& present) const {
    return dry_run ? "would " + present : past;
  }

  std::shared_ptr<table::Table> table;
  ProgressCallback progress;
  bool dry_run = false;
  bool is_upgrade = false;
  Properties overrides;                             // In place of the table's own settings.
  std::optional<std::set<std::string>> partitions;  // Where to compact and cluster. Default: all.
  Pace pace = Pace::Whole;
  const Cluster* cluster = nullptr;  // If set, it rewrites the files of compactions and clusterings.
};

// The metadata of a commit that changes no column.
timeline::CommitMetadata service_commit(const timeline::Snapshot& snapshot, const std::string& operation);

// The groups that pending compactions and clusterings have taken.
std::set<timeline::GroupId> busy_groups(storage::Storage& storage, const timeline::Snapshot& snapshot);
// Another engine's unfinished write, which may yet commit without tarn's checks. Null if there is none.
const timeline::Instant* foreign_write(storage::Storage& storage, const timeline::Snapshot& snapshot);
// For work that a running job of Hudi's would not notice.
void refuse_shared(const timeline::Snapshot& snapshot, std::string_view work);
// Whether a savepoint or a restore has come since the snapshot, so that files which it took for obsolete may not be.
bool has_past_changed(const timeline::Snapshot& snapshot, const timeline::StepContext& step);

// The instant that the timeline's clock showed so long ago.
std::string time_ago(Env& env, const timeline::Snapshot& snapshot, std::int64_t duration_ms);

std::string counted(std::int64_t count, std::string_view noun);
std::string size_text(std::int64_t bytes);

}  // namespace tarn::services
