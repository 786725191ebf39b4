// One write's instant, from its begin step to its commit or rollback. Files are written in a folder of its own, and
// get their markers and real names only when complete. The members that add to it are thread safe.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "table/heartbeat.h"
#include "table/table.h"
#include "table/task_output.h"
#include "tarn/error.h"
#include "timeline/commit_metadata.h"
#include "timeline/file_name.h"
#include "timeline/head.h"

namespace tarn::table {

struct Intent {
  std::string operation;  // Hudi's name for it.
  bool replaces = false;
  // Called at each try of the begin step. Gives the plan for the requested file, if there is one, or throws.
  std::function<std::string(const timeline::StepContext&)> plan;

  // A compaction that is on the timeline already. Its plan stands whatever becomes of this attempt, and other attempts
  // may run beside it: they write the same rows under other names, and the first to commit counts.
  std::string planned;
  bool is_upgrade = false;  // The one writer that a table takes while it is being upgraded.
};

class PendingWrite : public Output {
 public:
  PendingWrite(std::shared_ptr<Table> table, Intent intent);

  // Rolls back, unless the commit happened or may have.
  ~PendingWrite() override;
  PendingWrite(const PendingWrite&) = delete;
  PendingWrite& operator=(const PendingWrite&) = delete;

  const std::string& instant() const override { return instant_.time; }
  const std::string& token() const override { return token_; }

  // The commits completed before it began, and perhaps later ones.
  const timeline::Snapshot& snapshot() const { return *snapshot_; }

  std::unique_ptr<storage::OutputFile> create(const std::string& partition, const std::string& name,
                                              bool is_rewrite) override;
  void add_segment(const index::NewSegment& segment) override;
  void note(const std::string& key, std::string value) override;

  WriteTicket ticket() const;
  // Makes tasks' files its own.
  void take(std::vector<StagedFiles> files);

  // The whole history of the columns, which counts once this write commits.
  void add_schema_history(const std::string& json);

  // Gives the files their real names, and returns the commit as it would be. Readers still pass them over.
  timeline::Commit expose(timeline::CommitMetadata metadata);
  // Every file must be closed. `check` runs within the commit step, and may throw. The `settings` change with it.
  void commit(timeline::CommitMetadata metadata, const std::function<void(const timeline::Timeline&)>& check,
              const Properties& settings = {});
  // Throws LostRace if a missing file comes of its having been rolled back, after which nothing is kept for it.
  void explain(const Error& error) const;
  // After a lost race: withdraws it if it can, and else rolls it back.
  void give_up();
  // For a write whose files never got their names: takes its instant off the timeline, without the record that a
  // rollback leaves.
  void withdraw();

 private:
  using File = StagedFiles::Data;

  void begin();
  void adopt(std::string path);
  std::vector<timeline::Publication> decide_begin(const timeline::StepContext& step, timeline::Instant& drawn);
  bool is_attempt() const { return !intent_.planned.empty(); }
  void drop_attempt();
  void remove_other_attempts();
  void abort() noexcept;
  std::string staged_path(const std::string& name) const;
  template <class Work>
  auto unless_fenced(const Work& work) const;
  [[noreturn]] void fail_rolled_back() const;
  std::vector<std::string> write_markers();
  void place_files();
  void check_standing(const timeline::TableConfig& config, const timeline::Timeline& timeline) const;
  void check_clustering(const timeline::Timeline& timeline, const timeline::CommitMetadata& metadata) const;

  std::shared_ptr<Table> table_;
  const Intent intent_;
  storage::Storage* storage_;
  timeline::Instant instant_;
  std::string token_ = timeline::kPlainToken;
  std::shared_ptr<void> heartbeat_;
  std::shared_ptr<const timeline::Snapshot> snapshot_;
  bool is_exposed_ = false;  // Whether any of its files may lie outside the staging folder.
  bool are_files_placed_ = false;
  bool settled_ = false;

  std::mutex mutex_;
  std::vector<File> files_;
  std::vector<std::string> adopted_;
  Properties notes_;
};

}  // namespace tarn::table
