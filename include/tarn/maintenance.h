// The values that a table's upkeep takes and gives. docs/maintenance.md describes it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tarn/progress.h"

namespace tarn {

struct Cluster;

struct MaintainOptions {
  bool full = false;     // Leaves no log, and no small file that could be merged.
  bool dry_run = false;  // Changes nothing, and says what it would do.
  ProgressCallback progress;
  const Cluster* cluster = nullptr;  // It rewrites the files.
  std::string spark_submit;          // Or a Spark application does, which this command line starts.
};

// What one service did, or would do.
struct ServiceResult {
  std::string service;  // "compaction", "clustering", "clean", "archival", "expiry" and so on.
  std::string instant;  // Empty in a dry run, and for a service that leaves none.
  std::string summary;
  std::int64_t count = 0;  // Of what it worked on: file groups, files, instants, partitions or rows.
  std::int64_t bytes_written = 0;
};

enum class Severity : std::uint8_t { Note, Warning, Damage };

struct Finding {
  std::string check;
  Severity severity = Severity::Note;
  std::string message;
  std::string remedy;
};

struct Diagnosis {
  bool is_writable = false;
  std::vector<Finding> findings;
};

struct RepairOptions {
  bool accepts_loss = false;  // Gives up the rows of damaged files that cannot be rebuilt.
  ProgressCallback progress;
};

struct UpgradeOptions {
  bool dry_run = false;
  ProgressCallback progress;
};

struct UpgradeResult {
  int from_version = 0;
  int to_version = 0;
  std::vector<std::string> steps;
  std::vector<std::string> warnings;  // Who can no longer read the table, and what is lost.
};

}  // namespace tarn
