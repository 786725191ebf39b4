#include "table/review.h"

#include "base/error.h"

namespace tarn::table {

Candidate make_candidate(std::shared_ptr<Env> env, const timeline::Snapshot& latest, timeline::Commit commit,
                         std::shared_ptr<const timeline::TableSchema> schema) {
  const std::string instant = commit.instant.time;
  commit.instant.state = timeline::State::Completed;
  if (latest.config->version >= 8) commit.instant.completed = "99991231235959999";
  auto after = std::make_shared<timeline::Snapshot>(latest);
  after->schema = std::move(schema);
  after->timeline = std::make_shared<timeline::Timeline>(latest.timeline->with(commit.instant));
  after->commits[instant] = std::make_shared<timeline::Commit>(std::move(commit));
  for (auto& [path, partition] : after->partitions) partition.slices.clear();
  timeline::assemble_slices(*after);
  return {std::move(env), std::move(after), instant};
}

bool review(const Candidate& candidate) {
  if (!candidate.env->reviewer)
    fail(ErrorKind::Denied, "{} has blocking checks, which this writer cannot run", candidate.snapshot->path);
  return candidate.env->reviewer->review(candidate);
}

}  // namespace tarn::table
