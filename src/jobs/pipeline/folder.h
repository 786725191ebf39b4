// A pipeline as it lies in its folder.
#pragma once

#include <string>

#include "catalog/definitions.h"
#include "tarn/pipeline.h"

namespace tarn::jobs {

// What pipeline.properties can say, beside what a catalog::Pipeline has.
struct PipelineSettings {
  explicit PipelineSettings(const catalog::Pipeline& pipeline);

  std::int64_t retries = 0;
  std::int64_t parallel = 4;
  std::string webhook;
};

// Throws Invalid, naming the file and line, for a setting that is unknown or bad.
catalog::Pipeline read_pipeline(const std::string& folder, const PipelineOptions& options);

}  // namespace tarn::jobs
