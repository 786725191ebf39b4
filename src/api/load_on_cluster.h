// A load whose files other processes read, one each, with the loader's own readers.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sources/find_inputs.h"
#include "table/table.h"
#include "tarn/cluster.h"
#include "tarn/load.h"

namespace tarn::api {

// Throws Unsupported for a pipe, or an option that needs all the rows in one process.
void check_spreadable(const LoadOptions& options, const std::vector<sources::FoundFile>& files);

nlohmann::json describe_load(const std::vector<sources::FoundFile>& files, const LoadOptions& options);
LoadResult load_on_cluster(const std::shared_ptr<table::Table>& table, const nlohmann::json& load,
                           const Cluster& cluster, const ProgressCallback& progress);
nlohmann::json run_sending_task(table::Table& table, const nlohmann::json& task, const ProgressCallback& progress);

}  // namespace tarn::api
