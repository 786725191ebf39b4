// Lake::ingest: a job, with the lake's parts that it needs.
#include "jobs/ingest.h"

#include "api/lake_state.h"
#include "api/load.h"
#include "api/pipeline.h"
#include "jobs/status.h"
#include "tarn/error.h"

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
  jobs::StatusKeeper status(names, options);
  context.options.on_commit = [&](const IngestCommit& commit) {
    status.note(commit);
    if (options.on_commit) options.on_commit(commit);
  };
  try {
    jobs::ingest(context, [&](const sources::FoundFile& file, const LoadOptions& how) {
      return load(
          names, context.engine, target, [&] { return std::vector{file}; }, how, /*can_repeat=*/true, provenance);
    });
  } catch (const Error& error) {
    // Its message may quote a row.
    status.finish(target, lower(to_string(error.kind())));
    throw;
  }
  status.finish(target, "");
}

void Lake::ingest(const std::string& target, const IngestOptions& options) const {
  api::ingest(*state_->engines, target, options, "");
}

}  // namespace tarn
