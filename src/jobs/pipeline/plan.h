// A pipeline's files as steps, in an order in which they can run.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/definitions.h"
#include "jobs/pipeline/usage.h"
#include "tarn/pipeline.h"

namespace tarn::jobs {

struct StepStatement {
  std::string text;  // With the parameters filled in, but for $since.
  std::size_t line = 1;
  Usage usage;
};

struct Step {
  PlannedStep describe(const std::vector<Step>& all) const;
  std::string digest() const;

  std::string name;
  std::string file;
  std::vector<StepStatement> statements;  // Its checks come before its first write.
  std::set<catalog::Object> targets;
  std::set<std::size_t> needs;  // Earlier steps.
  bool is_on_spark = false;
  std::optional<std::int64_t> retries;
};

// Throws Invalid, naming the file, for a missing parameter, a table that two steps create, or a cycle.
std::vector<Step> plan_steps(const catalog::Pipeline& pipeline, const std::string& date);

// For each step, whether the selectors take it. See PipelineOptions::select.
std::vector<bool> select_steps(const std::vector<Step>& steps, const std::vector<std::string>& selectors);

}  // namespace tarn::jobs
