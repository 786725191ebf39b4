#include "server/schedules.h"

#include <fmt/format.h>

#include "api/pipeline.h"

namespace tarn::server {

using namespace std::chrono_literals;

namespace {
constexpr int kPipelinesAtOnce = 4;
}

Schedules::Schedules(Hub& hub)
    : hub_(&hub),
      keeper_(hub.engines),
      tools_(api::pipeline_tools(*hub.engines, [&hub] { return hub.options.required_spark_submit(); })),
      workers_(hub, "the scheduler") {
  workers_.add([this] { return refresh_views(); });
  workers_.add([this] {
    jobs::queue_due_runs(*hub_->estate);
    return 500ms;
  });
  for (int i = 0; i < kPipelinesAtOnce; ++i) workers_.add([this] { return run_pipeline(); });
}

std::chrono::milliseconds Schedules::refresh_views() {
  for (const ViewRefresh& refresh :
       keeper_.refresh_due([&](const Progress& /*state*/) { return !workers_.is_stopping(); })) {
    hub_->metrics.add(
        fmt::format(R"(tarn_view_refreshes_total{{outcome="{}"}})", refresh.has_failed ? "failed" : "done"));
    if (refresh.has_failed) hub_->log(refresh.summary);
  }
  return 250ms;
}

std::chrono::milliseconds Schedules::run_pipeline() {
  const auto run = jobs::run_queued(*hub_->engines, tools_, [&] { return !workers_.is_stopping(); });
  if (!run || workers_.is_stopping()) return 1s;
  hub_->metrics.add(
      fmt::format(R"(tarn_pipeline_runs_total{{outcome="{}"}})", run->failure.empty() ? "done" : "failed"));
  if (!run->failure.empty()) hub_->log(fmt::format("the pipeline {} has failed: {}", run->pipeline, run->failure));
  return 0ms;
}

}  // namespace tarn::server
