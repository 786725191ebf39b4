// Lake::ingest: a job, with the lake's parts that it needs.
#include "jobs/ingest.h"

#include "api/lake_state.h"
#include "api/load.h"

namespace tarn {

void Lake::ingest(const std::string& target, const IngestOptions& options) const {
  jobs::Context context{*state_->names, [&]() -> sql::Engine& { return state_->engine(); }, target, options,
                        sources::TimeZone(options.timezone)};
  jobs::ingest(context, [&](const sources::FoundFile& file, const LoadOptions& how) {
    return api::load(
        *state_->names, context.engine, target, [&] { return std::vector{file}; }, how, /*can_repeat=*/true);
  });
}

}  // namespace tarn
