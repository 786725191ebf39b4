// Pipelines' runs and their steps: a queue, a lock and a history. Thread safe, and shared between processes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "catalog/store.h"

namespace tarn::catalog {

struct Run {
  std::string id;
  std::string pipeline;
  std::string cause;  // "command", "request", "schedule" or "commit".
  std::string day;    // What $date stands for.
  std::string state;  // "queued", "running", "done" or "failed".
  std::string owner;  // The process that has it.
  std::string actor;  // The user whose rights it has. Empty for the lake's owner.
  std::int64_t lease_ms = 0;
  std::int64_t created_ms = 0;
  std::int64_t ended_ms = 0;
  std::string failure;
};

struct RunStep {
  std::string run;
  std::string step;
  std::string digest;  // Of its statements, with their parameters.
  std::string state;   // "running", "done", "kept" from an earlier run, "failed" or "skipped".
  std::int64_t attempts = 0;
  std::int64_t started_ms = 0;
  std::int64_t ended_ms = 0;
  std::string log;
  std::string needs;  // The steps that it follows, one on each line.
};

class Runs {
 public:
  static constexpr std::int64_t kLeaseMs = 15'000;

  Runs(Store& store, Clock& clock) : store_(&store), clock_(&clock) {}

  // For a server to take. A like run that is still queued stands for this one. Returns the id.
  std::string queue(const Run& run) const;
  // For this process. Throws Conflict while the pipeline is running.
  Run start(Run run) const;
  // The oldest run that is queued, or that a server which has ended had, of a pipeline that is not running.
  std::optional<Run> claim() const;
  bool renew(const Run& run) const;  // False once it is another's.
  // Stores its state and failure, and forgets all but its pipeline's latest thousand runs.
  void release(const Run& run) const;

  // Newest first. One whose process has ended shows as failed, unless a server is to take it up.
  std::vector<Run> list(const std::string& pipeline = "") const;
  void put(const RunStep& step) const;
  std::vector<RunStep> steps(const std::string& run) const;

 private:
  std::vector<Run> select(const std::string& rest, const Store::Row& values) const;
  void insert(Run& run) const;
  bool is_alive(const Run& run) const;
  bool is_running(const std::string& pipeline) const;

  Store* store_;
  Clock* clock_;
};

}  // namespace tarn::catalog
