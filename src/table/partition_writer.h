// Carries out one partition's share of a write: plans it, writes its files, and records their keys.
#pragma once

#include <string>
#include <vector>

#include "base/progress_meter.h"
#include "slice/base_writer.h"
#include "table/footprint.h"
#include "table/output.h"
#include "table/partition_changes.h"

namespace tarn::table {

enum class WriteMode : std::uint8_t { Merge, Append, Overwrite };

struct WriteOptions {
  WriteMode mode = WriteMode::Merge;
  bool folds_partial_blocks = false;  // Groups that have any are rewritten, with changes or without.
  bool is_blind = true;               // Its changes were not worked out from the table's rows.
  std::size_t task = 0;               // Where other processes share the write, a number of its own.
};

// What the partitions of one write share.
struct WriteContext {
  Env& env;
  const timeline::Snapshot& snapshot;  // What it plans on, in the columns that it commits.
  Output& pending;
  const slice::BaseEncoder& encoder;
  ProgressMeter& meter;
  WriteOptions options;
};

struct PartitionResult {
  std::vector<timeline::WriteStat> stats;
  WriteResult counts;
  slice::KeyColumns remembered;  // For the delete ledger.
  Footprint footprint;
};

// `number` tells this partition from the write's others, in generated keys.
PartitionResult write_partition(const WriteContext& context, const std::string& partition, std::size_t number,
                                const PartitionChanges& changes);

}  // namespace tarn::table
