// Runs one step, in a session of its own.
#pragma once

#include <functional>
#include <string>

#include "catalog/runs.h"
#include "jobs/pipeline/plan.h"
#include "sql/engine.h"
#include "tarn/ingest.h"

namespace tarn::jobs {

// What steps need of the parts that are assembled above this one.
struct Tools {
  std::function<void(const std::string& target, const IngestOptions& options, const std::string& job)> ingest;
  std::function<std::string(const std::string& request, const ProgressCallback& progress)> submit_to_spark;
};

struct RunContext {
  sql::Engines& engines;
  catalog::Realm realm;
  const catalog::Pipeline& pipeline;
  const Tools& tools;
  std::function<bool()> goes_on;
  bool is_full = false;
};

// Sets the record's state, attempts and log. Returns why it failed, or nothing.
std::string run_step(const RunContext& context, const Step& step, std::int64_t retries, catalog::RunStep& record);

}  // namespace tarn::jobs
