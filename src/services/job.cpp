#include "services/job.h"

#include <algorithm>

#include "base/error.h"
#include "table/restore.h"
#include "table/rollback.h"
#include "table/write_rules.h"
#include "timeline/instant_time.h"
#include "timeline/plans.h"

namespace tarn::services {

using timeline::Instant;
using timeline::Snapshot;

SnapshotPtr Job::snapshot() const {
  SnapshotPtr latest = table->snapshot();
  if (!is_upgrade) table::check_writable(*latest);
  if (dry_run || table::pending_restore(*latest->timeline) == nullptr) return latest;
  table::finish_restore(table->env(), *latest);
  return table->snapshot();
}

table::UpkeepSettings Job::settings(const Snapshot& snapshot) const {
  if (overrides.empty()) return table::UpkeepSettings(*snapshot.config);
  Properties properties = overrides;
  properties.insert(snapshot.config->properties.begin(), snapshot.config->properties.end());
  return table::UpkeepSettings(timeline::TableConfig(properties));
}

void Job::step(const timeline::Decide& decide) const {
  timeline::Head(table->env(), table->path()).step([&](const timeline::StepContext& step) {
    if (!is_upgrade) table::check_writable(step.config, table->path());
    if (table::pending_restore(step.timeline) != nullptr) throw LostRace(table->path() + ": a restore is under way");
    return decide(step);
  });
}

timeline::CommitMetadata service_commit(const Snapshot& snapshot, const std::string& operation) {
  timeline::CommitMetadata metadata{.operation = operation,
                                    .extra = {{"schema", snapshot.schema->json}, {timeline::kWriterKey, TARN_VERSION}}};
  if (snapshot.schema->current_ids() != nullptr)
    metadata.extra[timeline::kInternalSchemaKey] = snapshot.schema->ids_json;
  return metadata;
}

std::set<timeline::GroupId> busy_groups(storage::Storage& storage, const Snapshot& snapshot) {
  std::set<timeline::GroupId> groups;
  for (const Instant& instant : snapshot.timeline->instants()) {
    if (instant.action.ends_with("compaction") || timeline::is_clustering(instant))
      groups.merge(timeline::planned_groups(storage, snapshot, instant));
  }
  return groups;
}

const Instant* foreign_write(storage::Storage& storage, const Snapshot& snapshot) {
  const std::string folder = storage::join_path(snapshot.path, snapshot.config->timeline_folder);
  for (const Instant& instant : snapshot.timeline->instants()) {
    // One that has no inflight file has written nothing, but beside tarn it may have read.
    const bool has_begun = instant.state == timeline::State::Inflight ||
                           (instant.state == timeline::State::Requested && snapshot.config->is_shared());
    if (has_begun && instant.is_write() && instant.action != "compaction" &&
        !table::is_own_write(storage, folder, instant) &&
        storage.has_file(snapshot.instant_path(instant, instant.state)))
      return &instant;
  }
  return nullptr;
}

void refuse_shared(const Snapshot& snapshot, std::string_view work) {
  if (!snapshot.config->is_shared()) return;
  fail(ErrorKind::Invalid, "{} is shared. For {}, stop its other writers and set {}=solo", snapshot.path, work,
       timeline::key::kWriters);
}

bool has_past_changed(const Snapshot& snapshot, const timeline::StepContext& step) {
  const auto is_new = [&](const Instant& instant) {
    return (instant.action == "savepoint" || instant.action == "restore") &&
           std::ranges::count(snapshot.timeline->instants(), instant) == 0;
  };
  return step.config.version != snapshot.config->version || std::ranges::any_of(step.timeline.instants(), is_new) ||
         (!snapshot.commits.empty() && step.timeline.find(snapshot.commits.rbegin()->first) == nullptr);
}

std::string time_ago(Env& env, const Snapshot& snapshot, std::int64_t duration_ms) {
  const std::string zone = snapshot.config->timeline_zone();
  const std::int64_t then_ms = std::max<std::int64_t>(0, env.clock->now_ms() - duration_ms);
  return timeline::format_instant(timeline::to_wall_ms(then_ms, zone.empty() ? "UTC" : zone));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_text(std::int64_t bytes) {
  if (bytes < (1 << 20)) return fmt::format("{} KB", (bytes + 1023) >> 10);
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace tarn::services
