// One run of one task, which writes for an instant that another process holds. Its files get names of their own in the
// staging folder, and stay there unless the holder takes them. So a run that fails, or is not the one that counts,
// leaves nothing that outlasts the write.
#pragma once

#include <mutex>

#include "table/output.h"
#include "table/table.h"

namespace tarn::table {

// What a task needs to know of that instant.
struct WriteTicket {
  std::string path;
  std::string instant;
  std::string token;
  std::string staging_folder;
  std::string definition;
};

// Changes with the table's columns and properties.
std::string definition_of(const timeline::Snapshot& snapshot);

class TaskOutput : public Output {
 public:
  // Throws LostRace if the table is no longer defined as the ticket says.
  TaskOutput(Table& table, WriteTicket ticket);
  ~TaskOutput() override;
  TaskOutput(const TaskOutput&) = delete;
  TaskOutput& operator=(const TaskOutput&) = delete;

  // It may be later than the holder's, as the conflict rules cover every commit since the instant began.
  const std::shared_ptr<const timeline::Snapshot>& snapshot() const { return snapshot_; }

  const std::string& instant() const override { return ticket_.instant; }
  const std::string& token() const override { return ticket_.token; }
  std::unique_ptr<storage::OutputFile> create(const std::string& partition, const std::string& name,
                                              bool is_rewrite) override;
  void add_segment(const index::NewSegment& segment) override;
  void note(const std::string& key, std::string value) override;
  // For the holder to read. Gives the path.
  std::string leave(std::string_view bytes);

  // Every file must be closed.
  StagedFiles finish();

 private:
  std::string next_name();
  std::string path_of(const std::string& name) const { return storage::join_path(ticket_.staging_folder, name); }
  void require_open() const;

  const std::shared_ptr<Env> env_;
  const WriteTicket ticket_;
  const std::shared_ptr<const timeline::Snapshot> snapshot_;
  const std::string nonce_;
  std::mutex mutex_;
  std::vector<std::string> unfinished_;
  StagedFiles files_;
};

}  // namespace tarn::table
