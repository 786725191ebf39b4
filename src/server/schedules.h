// Refreshes materialized views and runs deployed pipelines, each when it is due.
#pragma once

#include "jobs/scheduler.h"
#include "server/workers.h"

namespace tarn::server {

// Its end cancels what it is running. A pipeline then goes back to the queue, and keeps its finished steps.
class Schedules {
 public:
  explicit Schedules(Hub& hub);

 private:
  std::chrono::milliseconds refresh_views();
  std::chrono::milliseconds run_pipeline();

  Hub* hub_;
  jobs::ViewKeeper keeper_;
  const jobs::Tools tools_;
  Workers workers_;
};

}  // namespace tarn::server
