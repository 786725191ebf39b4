// The rewriting of a compaction or a clustering, as tasks for other processes.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "services/clustering.h"
#include "services/job.h"
#include "table/pending_write.h"

namespace tarn::services {

// With `merges`, each batch becomes new groups. Without, each of its groups gets a new base file.
std::vector<timeline::WriteStat> rewrite_on_cluster(const Job& job, table::PendingWrite& pending,
                                                    const std::vector<Batch>& batches, bool merges);
nlohmann::json run_rewrite_task(const std::shared_ptr<table::Table>& table, const nlohmann::json& task,
                                const ProgressCallback& progress);

}  // namespace tarn::services
