// Runs a pipeline's steps side by side, and keeps its history.
#pragma once

#include "jobs/pipeline/step_run.h"

namespace tarn::jobs {

// The run must be this process's. It is released at the end, or if it is a server's and was cancelled, queued again.
// Steps that `earlier` finished are kept, unless they or a step that they need have changed.
PipelineResult run_once(const RunContext& context, catalog::Run run, const PipelineOptions& options,
                        const std::vector<catalog::RunStep>& earlier);

// A run for each of the options' dates, up to the first that fails.
PipelineResult run_pipeline(const RunContext& context, const PipelineOptions& options);

// Stores it for the lake's servers.
void deploy_pipeline(const catalog::Realm& realm, catalog::Pipeline pipeline);

}  // namespace tarn::jobs
