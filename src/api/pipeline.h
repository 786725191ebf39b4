// What pipelines need of this layer, for the parts of the library that run them.
#pragma once

#include "jobs/pipeline/step_run.h"

namespace tarn::api {

// `job` is for its lineage, and may be empty.
void ingest(sql::Engines& engines, const std::string& target, const IngestOptions& options, const std::string& job);

// The engines must outlive the result. `spark_submit` may throw.
jobs::Tools pipeline_tools(sql::Engines& engines, std::function<std::string()> spark_submit);

}  // namespace tarn::api
