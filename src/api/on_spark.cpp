#include "api/on_spark.h"

#include <algorithm>

#include "api/lake_state.h"
#include "api/load_on_cluster.h"
#include "api/spark_submit.h"
#include "services/upkeep.h"
#include "table/task_format.h"

namespace tarn {

using table::Json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LoadResult, read, write, notices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServiceResult, service, instant, summary, count, bytes_written)

LoadResult api::load_on_spark(const table::Table& table, const std::vector<sources::FoundFile>& files,
                              const LoadOptions& options) {
  const std::string request = table::to_message({{"path", table.path()}, {"load", describe_load(files, options)}});
  return table::from_message(submit_to_spark(options.spark_submit, request, options.progress));
}

std::vector<ServiceResult> api::maintain_on_spark(const std::shared_ptr<table::Table>& table,
                                                  const MaintainOptions& options) {
  const auto rewrites = [](const ServiceResult& due) {
    return due.service == "compaction" || due.service == "clustering";
  };
  if (options.dry_run ||
      std::ranges::none_of(services::maintain({table, options.progress, true}, options.full), rewrites))
    return services::maintain({table, options.progress, options.dry_run}, options.full);
  const std::string request = table::to_message({{"path", table->path()}, {"full", options.full}});
  return table::from_message(submit_to_spark(options.spark_submit, request, options.progress)).at("results");
}

std::string Lake::run_submitted(const std::string& request, const Cluster& cluster,
                                const ProgressCallback& progress) const {
  return table::answer(
      [&]() -> Json {
        const Json given = table::from_message(request);
        const auto table = state_->directory().open(state_->directory().resolve(given.at("path")));
        if (given.contains("load")) return api::load_on_cluster(table, given.at("load"), cluster, progress);
        return {{"results",
                 services::maintain({.table = table, .progress = progress, .cluster = &cluster}, given.at("full"))}};
      },
      /*is_repeatable=*/false);
}

}  // namespace tarn
