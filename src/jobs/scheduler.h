// Starts the refreshes and the pipelines that are due. Any number of processes may do so on one catalog.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "jobs/pipeline/step_run.h"

namespace tarn::jobs {

// For one thread at a time.
class ViewKeeper {
 public:
  explicit ViewKeeper(std::shared_ptr<sql::Engines> engines) : engines_(std::move(engines)) {}

  // Refreshes those whose time has come, or whose sources have committed.
  std::vector<ViewRefresh> refresh_due(const ProgressCallback& progress);

 private:
  struct Rest {
    std::int64_t until_ms = 0;
    int failures = 0;
  };

  void refresh_in(const catalog::Realm& realm, const ProgressCallback& progress, std::vector<ViewRefresh>& outcomes);

  const std::shared_ptr<sql::Engines> engines_;
  std::map<std::string, Rest> resting_;  // By view's id.
};

// These two are thread safe.
void queue_due_runs(catalog::Estate& estate);
// Returns the run that it took, if one was waiting.
std::optional<catalog::Run> run_queued(sql::Engines& engines, const Tools& tools, const std::function<bool()>& goes_on);

}  // namespace tarn::jobs
