// A folder of tables, and the way in to tarn. Cheap to copy and safe to share between threads.
// A table is named `name`, `database.name`, or by its path (anything with a slash in it).
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tarn/changes.h"
#include "tarn/connection.h"
#include "tarn/error.h"
#include "tarn/ingest.h"
#include "tarn/load.h"
#include "tarn/pipeline.h"
#include "tarn/stream.h"
#include "tarn/table.h"

namespace tarn {

struct LakeOptions {
  std::size_t memory_bytes = 0;  // 0: most of what the machine or container has.
  int threads = 0;               // 0: one per core.
  std::string catalog;           // A PostgreSQL URL. Empty: the one that the lake remembers, or else its SQLite file.
};

class Lake {
 public:
  // Creates nothing: the folder appears with its first table.
  static Lake open(const std::string& path, const LakeOptions& options = {});

  // Takes and releases `schema`.
  Table create_table(const std::string& name, ArrowSchema* schema, const TableOptions& options = {}) const;

  Table table(const std::string& name) const;
  std::optional<Table> find_table(const std::string& name) const;

  // Every table under the lake's folder, as `database.name`.
  std::vector<std::string> table_names() const;

  // One atomic commit from files, globs, or "-" for standard input.
  LoadResult load(const std::string& table, const std::vector<std::string>& files,
                  const LoadOptions& options = {}) const;

  // Keeps a table, or a database of them, current from a source, until it is told to end or has caught up.
  void ingest(const std::string& target, const IngestOptions& options) const;

  // A pipeline is a folder of SQL files. These throw if it cannot be planned; a step's failure is in the result.
  std::vector<PlannedStep> plan_pipeline(const std::string& folder, const PipelineOptions& options = {}) const;
  PipelineResult run_pipeline(const std::string& folder, const PipelineOptions& options = {}) const;
  // For the lake's servers to run. Returns its name.
  std::string deploy_pipeline(const std::string& folder, const PipelineOptions& options = {}) const;
  // The materialized views whose time has come, or that follow commits and are behind.
  std::vector<ViewRefresh> refresh_due_views(const ProgressCallback& progress = {}) const;

  // A scan of just the rows of a task that was saved, in any process and from any lake, whatever was committed since.
  // It throws NotFound, here or as it is read, if the task's snapshot was cleaned away.
  Scan restore_task(const std::string& saved) const;

  // For the processes of a Cluster, from any lake. A task throws only where another try may succeed; its other
  // errors are in its result.
  RowSender send_rows(const std::string& ticket) const;
  std::string run_task(const std::string& task, const ProgressCallback& progress = {}) const;
  // For the application that a `spark_submit` option starts.
  std::string run_submitted(const std::string& request, const Cluster& cluster, const ProgressCallback& progress) const;

  Connection connect() const;
  // A session under the access rules of `name` or `name@tenant`. It asks for no password.
  Connection connect_as(const std::string& user) const;

  ChangeReader changes(const std::string& table, const ChangeOptions& options = {}) const;

 private:
  struct State;
  explicit Lake(std::shared_ptr<State> state);

  std::shared_ptr<State> state_;
};

const char* version();

}  // namespace tarn
