// The commit step: every change to a table's timeline or properties is decided by one compare-and-swap on the
// table's head, and then published as ordinary Hudi files. Any process finishes a step that another left decided,
// so a killed writer holds nothing. docs/concurrency.md has the argument.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/env.h"
#include "timeline/config.h"
#include "timeline/head_pointer.h"
#include "timeline/timeline.h"

namespace tarn::timeline {

// tarn's own files, which other engines ignore. Relative to the table.
inline constexpr const char* kOwnFolder = ".hoodie/.tarn";

struct Publication {
  std::string path;  // Relative to the table.
  std::string bytes;
  bool replaces = false;
};

// The table as it stands at the step, and the step's time: later than every time on the timeline.
struct StepContext {
  // The instant's file in that state. A completed one gets this step's time, where the version records one.
  Publication file(Instant instant, State state, std::string bytes) const;

  const TableConfig& config;
  const Timeline& timeline;
  const std::string& time;
};

// Validates, and returns the files to publish; none for no step. Runs again whenever another step wins the race.
using Decide = std::function<std::vector<Publication>(const StepContext&)>;

class Head {
 public:
  Head(std::shared_ptr<Env> env, std::string table_path);

  // Once this returns, the files are published and durable. CommitUnknown means that the step may have been decided;
  // any other error, that it was not.
  void step(const Decide& decide) const;

  // In a shared table: why steps are refused, if a commit was made without the lock. Empty if none was seen.
  std::string intrusion(const Timeline& timeline) const;
  // Lets steps go on after that.
  void forgive() const;

 private:
  struct Record;

  std::string path(const std::string& relative) const;
  void create() const;
  Record read() const;
  Record read_unleased() const;
  std::string find_intruder(const Record& head, const Timeline& timeline) const;
  void refuse_after_intrusion(const Record& head, const Timeline& timeline) const;
  bool try_step(const Record& head, const Record& record, const std::vector<Publication>& files) const;
  std::string next_time(const TableConfig& config, const Timeline& timeline, const Record& head) const;
  bool stage(const Record& record, const std::vector<Publication>& files) const;
  bool swap(const Record& from, const Record& to) const;
  bool is_published(const Record& record) const;
  void finish(const Record& record) const;
  void publish(const Record& record) const;
  void discard(const Record& record) const noexcept;
  void collect(const std::vector<storage::Entry>& earlier) const noexcept;

  std::shared_ptr<Env> env_;
  std::string table_path_;
  std::unique_ptr<HeadPointer> pointer_;
};

// Makes the directory, and makes the entries of any that are new durable.
void make_durable_directory(storage::Storage& storage, const std::string& path);

// Removes the file, and the checksum that Hadoop keeps beside it: a stale one makes Spark fail.
void remove_with_checksum(storage::Storage& storage, const std::string& path);

}  // namespace tarn::timeline
