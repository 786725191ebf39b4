#include "services/distant_rewrite.h"

#include "services/rewriter.h"
#include "table/task_format.h"

namespace tarn::services {

using table::Json;
using timeline::WriteStat;

std::vector<WriteStat> rewrite_on_cluster(const Job& job, table::PendingWrite& pending,
                                          const std::vector<Batch>& batches, bool merges) {
  std::vector<Json> tasks;
  tasks.reserve(batches.size());
  for (const Batch& batch : batches) {
    tasks.push_back({{"kind", "rewrite"},
                     {"path", job.table->path()},
                     {"write", pending.ticket()},
                     {"slices", batch},
                     {"merges", merges},
                     {"overrides", job.overrides}});
  }
  std::vector<WriteStat> stats;
  std::vector<table::StagedFiles> files;
  table::run_tasks(*job.cluster, std::move(tasks), [&](const Json& result) {
    for (const Json& stat : result.at("stats")) stats.push_back(stat);
    files.push_back(result.at("files"));
  });
  pending.take(std::move(files));
  return stats;
}

Json run_rewrite_task(const std::shared_ptr<table::Table>& table, const Json& task, const ProgressCallback& progress) {
  const Job job{.table = table, .progress = progress, .overrides = task.at("overrides")};
  const Batch batch = task.at("slices");
  table::TaskOutput output(*table, task.at("write"));
  Rewriter rewriter(job, *output.snapshot(), output, estimated_rows(batch));
  std::vector<WriteStat> stats;
  if (task.at("merges") == true) {
    stats = merge_batch(job, rewriter, *output.snapshot(), batch);
  } else {
    for (const timeline::FileSlice& slice : batch) stats.push_back(rewriter.rewrite(slice));
  }
  return {{"stats", stats}, {"files", output.finish()}};
}

}  // namespace tarn::services
