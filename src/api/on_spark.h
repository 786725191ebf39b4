// Loads and maintenance that go to Spark.
#pragma once

#include "sources/find_inputs.h"
#include "table/table.h"
#include "tarn/load.h"
#include "tarn/maintenance.h"

namespace tarn::api {

LoadResult load_on_spark(const table::Table& table, const std::vector<sources::FoundFile>& files,
                         const LoadOptions& options);
// Starts no application if nothing is to be rewritten.
std::vector<ServiceResult> maintain_on_spark(const std::shared_ptr<table::Table>& table,
                                             const MaintainOptions& options);

}  // namespace tarn::api
