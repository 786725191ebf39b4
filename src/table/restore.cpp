#include "table/restore.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "table/rollback.h"
#include "timeline/file_name.h"
#include "timeline/head.h"
#include "timeline/plans.h"
#include "timeline/snapshot_loader.h"

namespace tarn::table {
namespace {

using storage::join_path;
using timeline::Instant;

// Hudi's version 6 logs are named after their slice, so only the commit tells whose they are.
std::set<std::string> named_files(storage::Storage& storage, const std::string& commit_path) {
  std::set<std::string> names;
  if (const auto bytes = storage.read_if_present(commit_path)) {
    for (const auto& stat : reading(commit_path, [&] { return timeline::parse_commit(*bytes); }).stats)
      names.insert(stat.name);
  }
  return names;
}

void remove_data_files(Env& env, const timeline::Snapshot& snapshot, const std::vector<Instant>& victims) {
  const auto listing =
      timeline::Timeline::list(*env.storage, join_path(snapshot.path, snapshot.config->timeline_folder));
  std::set<std::string> times;
  std::set<std::string> names;
  for (Instant victim : victims) {
    times.insert(victim.time);
    if (const Instant* listed = listing.find(victim.time)) victim = *listed;
    if (snapshot.config->has_old_logs())
      names.merge(named_files(*env.storage, snapshot.instant_path(victim, timeline::State::Completed)));
  }
  for (const auto& [partition, files] : timeline::list_data_files(env, snapshot.path)) {
    const std::string folder = join_path(snapshot.path, partition);
    for (const std::string& name : files) {
      const auto file = timeline::parse_any_file_name(name);
      if (file && (times.contains(file->writer()) || names.contains(name)))
        timeline::remove_with_checksum(*env.storage, join_path(folder, name));
    }
    env.storage->sync(folder);
  }
}

}  // namespace

const Instant* pending_restore(const timeline::Timeline& timeline) {
  const auto found = std::ranges::find_if(timeline.instants(), [](const Instant& instant) {
    return instant.action == "restore" && !instant.is_completed();
  });
  return found == timeline.instants().end() ? nullptr : &*found;
}

void finish_restore(const std::shared_ptr<Env>& env, const timeline::Snapshot& snapshot) {
  const Instant* own = pending_restore(*snapshot.timeline);
  if (own == nullptr) return;
  storage::Storage& storage = *env->storage;
  const std::string plan_path = snapshot.instant_path(*own, timeline::State::Requested);
  const auto plan = storage.read_if_present(plan_path);
  if (!plan) return;
  const timeline::Restore restore = reading(plan_path, [&] { return timeline::parse_restore_plan(*plan); });
  // A live writer can then give no more files their names.
  for (const Instant& victim : restore.victims) remove_leftovers(storage, snapshot.path, victim.time);
  remove_data_files(*env, snapshot, restore.victims);

  const std::string folder = join_path(snapshot.path, snapshot.config->timeline_folder);
  const std::vector<storage::Entry> entries = storage.list(folder);
  for (const Instant& victim : restore.victims) {
    remove_schema_history(storage, snapshot.path, victim.time);
    for (const storage::Entry& entry : entries) {
      if (entry.name.starts_with(victim.time)) timeline::remove_with_checksum(storage, join_path(folder, entry.name));
    }
  }
  storage.sync(folder);
  timeline::Head(env, snapshot.path).step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    const Instant* now = step.timeline.find(own->time);
    if (now == nullptr || now->is_completed()) return {};
    return {step.file(*own, timeline::State::Completed, timeline::format_restore_result(restore, own->time))};
  });
}

}  // namespace tarn::table
