// Lake::ingest: a job, with the lake's parts that it needs.
#include "jobs/ingest.h"

#include "api/lake_state.h"
#include "api/load.h"
#include "api/pipeline.h"

namespace tarn {

void api::ingest(sql::Engines& engines, const std::string& target, const IngestOptions& options,
                 const std::string& job) {
  catalog::Names& names = *engines.estate().root().names;
  jobs::Context context{names,
                        [&]() -> sql::Engine& { return engines.unguarded(); },
                        target,
                        options,
                        sources::TimeZone(options.timezone),
                        job};
  const Provenance provenance{"ingestion", catalog::folder_source(options.from), job};
  jobs::ingest(context, [&](const sources::FoundFile& file, const LoadOptions& how) {
    return load(names, context.engine, target, [&] { return std::vector{file}; }, how, /*can_repeat=*/true, provenance);
  });
}

void Lake::ingest(const std::string& target, const IngestOptions& options) const {
  api::ingest(*state_->engines, target, options, "");
}

}  // namespace tarn
