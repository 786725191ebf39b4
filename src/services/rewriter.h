// Streams the live rows of file slices into new base files, and gives those to the key index. Thread safe.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/progress_meter.h"
#include "services/job.h"
#include "slice/base_writer.h"
#include "table/copied_rows.h"
#include "table/output.h"

namespace tarn::services {

using RowSink = std::function<void(table::CopiedRows)>;
using RowFeed = std::function<void(const RowSink&)>;

// In the slice's own order, a few parts at a time.
void read_slice(Env& env, const timeline::Snapshot& snapshot, const timeline::FileSlice& slice, const RowSink& sink);

// The job, the snapshot and the write must outlive this.
class Rewriter {
 public:
  Rewriter(const Job& job, const timeline::Snapshot& snapshot, table::Output& pending, std::int64_t total_rows);

  // The group's next base file, even if it has no rows.
  timeline::WriteStat rewrite(const timeline::FileSlice& slice);
  // New groups of about the target size; or, given a `file_id`, that one group whatever its size.
  std::vector<timeline::WriteStat> write(const std::string& partition, const std::string& file_id, const RowFeed& feed,
                                         bool is_rewrite = false);

 private:
  Env& env_;
  const timeline::Snapshot& snapshot_;
  table::Output& pending_;
  const slice::BaseEncoder encoder_;
  const std::int64_t max_file_bytes_;
  const bool indexes_;
  ProgressMeter meter_;
};

std::int64_t estimated_rows(const std::vector<timeline::FileSlice>& slices);
std::int64_t bytes_written(const timeline::CommitMetadata& metadata);

}  // namespace tarn::services
