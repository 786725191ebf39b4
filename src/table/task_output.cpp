#include "table/task_output.h"

#include "base/error.h"
#include "slice/key_columns.h"
#include "table/rollback.h"

namespace tarn::table {

std::string definition_of(const timeline::Snapshot& snapshot) {
  std::string text = snapshot.schema->fingerprint;
  for (const auto& [name, value] : snapshot.config->properties) text += fmt::format("\n{}={}", name, value);
  return fmt::format("{:016x}", +slice::hash_key(text).high);
}

TaskOutput::TaskOutput(Table& table, WriteTicket ticket)
    : env_(table.env()), ticket_(std::move(ticket)), snapshot_(table.snapshot()), nonce_(env_->random->nonce()) {
  if (definition_of(*snapshot_) != ticket_.definition) {
    throw LostRace(
        fmt::format("{}: its columns or properties changed during the write; nothing was written", ticket_.path));
  }
  require_open();
}

// An object store takes files for a folder that has gone.
TaskOutput::~TaskOutput() {
  try {
    for (const std::string& name : unfinished_) env_->storage->remove_file(path_of(name));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they go with the folder, or at a later write.
  }
}

void TaskOutput::require_open() const {
  if (!env_->storage->has_file(path_of(kOpenFile)))
    throw LostRace(fmt::format("{}: the write {} has ended; nothing was written", ticket_.path, ticket_.instant));
}

std::string TaskOutput::next_name() {
  const std::scoped_lock lock(mutex_);
  return unfinished_.emplace_back(fmt::format("{}-{}", nonce_, unfinished_.size()));
}

std::unique_ptr<storage::OutputFile> TaskOutput::create(const std::string& partition, const std::string& name,
                                                        bool is_rewrite) {
  const std::string staged = next_name();
  auto file = env_->storage->create(path_of(staged));
  const std::scoped_lock lock(mutex_);
  files_.data.push_back({staged, partition, name, is_rewrite});
  return file;
}

std::string TaskOutput::leave(std::string_view bytes) {
  const std::string path = path_of(next_name());
  env_->storage->write(path, bytes);
  return path;
}

void TaskOutput::add_segment(const index::NewSegment& segment) {
  const std::string staged = storage::file_name(leave(segment.bytes));
  const std::scoped_lock lock(mutex_);
  files_.segments.push_back({staged, segment.folder, segment.is_durable});
}

void TaskOutput::note(const std::string& key, std::string value) {
  const std::scoped_lock lock(mutex_);
  files_.notes[key] = std::move(value);
}

StagedFiles TaskOutput::finish() {
  require_open();
  unfinished_.clear();
  return std::move(files_);
}

}  // namespace tarn::table
