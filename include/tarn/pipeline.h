// What Lake's pipeline functions take and give. docs/pipelines.md describes each option.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tarn/options.h"

namespace tarn {

struct PlannedStep {
  std::string name;  // Its file's path in the folder, without `.sql`.
  std::string kind;
  std::vector<std::string> targets;
  std::vector<std::string> needs;  // Other steps.
};

struct StepResult {
  std::string name;
  std::string date;
  std::string state;  // "done", "kept" from the run that is resumed, "failed" or "skipped".
  std::int64_t attempts = 0;
  std::int64_t duration_ms = 0;
  std::string log;
};

struct PipelineOptions {
  Properties parameters;
  Properties settings;              // In place of those in pipeline.properties.
  std::vector<std::string> select;  // `step`, `+step` with its upstream, or `step+` with its downstream. Empty: all.
  std::string first_date;           // One run for each day. Empty: today.
  std::string last_date;
  bool resume = false;
  bool full = false;  // $since is the earliest.
  std::string user;   // Whose access rules apply. Empty: none.
  std::string spark_submit = "spark-submit";

  std::function<bool()> goes_on;  // Called often, from any thread. Return false to cancel.
  std::function<void(const StepResult&)> on_step;
};

struct ViewRefresh {
  bool has_failed = false;
  std::string summary;
};

struct PipelineResult {
  std::vector<StepResult> steps;
  std::string failure;  // Empty if all went well.
};

}  // namespace tarn
