// A step's INSERT or CREATE TABLE AS, with Spark running its query and writing its rows.
// python/tarn/spark/_step.py is the other side.
#pragma once

#include "catalog/lineage.h"
#include "jobs/pipeline/step_run.h"

namespace tarn::jobs {

catalog::Derivation run_on_spark(sql::Session& session, const StepStatement& statement, const RunContext& context,
                                 const ProgressCallback& progress);

std::string quoted(const catalog::Object& table);

}  // namespace tarn::jobs
