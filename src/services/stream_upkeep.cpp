#include "services/stream_upkeep.h"

#include "services/upkeep.h"

namespace tarn::services {

void StreamUpkeep::after(const std::string& instant) {
  if (instant.empty()) return;
  Job job{.table = table_, .partitions = std::set<std::string>(), .pace = Pace::Quick};
  if (const std::string problem = keep_up(job, instant); !problem.empty()) report_(problem);
  // A commit that wrote no file still lengthens the timeline.
  waiting_.insert(job.partitions->empty() ? "" : *job.partitions->begin());
  waiting_.merge(*job.partitions);
  proceed();
}

void StreamUpkeep::proceed() {
  if (waiting_.empty() || (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready))
    return;
  Job job{.table = table_,
          .progress = [this](const Progress& /*state*/) { return !is_stopping_; },
          .partitions = std::exchange(waiting_, {}),
          .pace = Pace::Beside};
  running_ = std::async(std::launch::async, [this, job = std::move(job)]() mutable {
    if (const std::string problem = keep_up(job, ""); !problem.empty()) report_(problem);
  });
}

void StreamUpkeep::finish() {
  if (running_.valid()) running_.wait();
  proceed();
  if (running_.valid()) running_.wait();
}

}  // namespace tarn::services
