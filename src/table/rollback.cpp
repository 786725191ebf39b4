#include "table/rollback.h"

#include "base/error.h"
#include "base/text.h"
#include "table/heartbeat.h"
#include "timeline/commit_metadata.h"
#include "timeline/head.h"
#include "timeline/plans.h"

namespace tarn::table {
namespace {

using storage::join_path;
using timeline::Instant;
using timeline::Publication;
using timeline::State;
using Files = std::map<std::string, std::vector<std::string>>;

constexpr const char* kFenced = ".fenced";

void list_marked(storage::Storage& storage, const std::string& table_path, const std::string& instant,
                 const std::string& partition, Files& files) {
  for (const auto& entry : storage.list(join_path(marker_folder(table_path, instant), partition))) {
    const std::size_t suffix = entry.name.rfind(".marker.");
    if (entry.is_directory) {
      list_marked(storage, table_path, instant, join_path(partition, entry.name), files);
    } else if (suffix != std::string::npos) {
      files[partition].push_back(join_path(join_path(table_path, partition), entry.name.substr(0, suffix)));
    }
  }
}

// Empty if the file is gone.
template <class Parse>
std::string read_pending(storage::Storage& storage, const std::string& path, const Parse& parse) {
  const auto bytes = storage.read_if_present(path);
  return bytes && !bytes->empty() ? reading(path, [&] { return parse(*bytes); }) : "";
}

// Data files get their names by a move out of the staging folder, so once that is gone no more can appear.
void fence_and_delete(storage::Storage& storage, const std::string& table_path, timeline::Rollback& rollback) {
  const std::string staging = staging_folder(table_path, rollback.victim.time);
  // An object store cannot rename it. There the writer looks for this file after its last upload and before its first
  // move.
  storage.remove_file(join_path(staging, kOpenFile));
  if (storage.rename(staging, staging + kFenced) != storage::Moved::Done) storage.remove(staging);
  if (storage.stat(storage::parent_path(staging))) storage.sync(storage::parent_path(staging));
  remove_schema_history(storage, table_path, rollback.victim.time);
  rollback.files = marked_files(storage, table_path, rollback.victim.time);
  for (const auto& [partition, paths] : rollback.files) {
    for (const auto& path : paths) timeline::remove_with_checksum(storage, path);
    if (storage.stat(join_path(table_path, partition))) storage.sync(join_path(table_path, partition));
  }
}

}  // namespace

std::string staging_folder(const std::string& table_path, const std::string& instant) {
  return fmt::format("{}/{}/writes/{}", table_path, timeline::kOwnFolder, instant);
}

std::string marker_folder(const std::string& table_path, const std::string& instant) {
  return fmt::format("{}/.hoodie/.temp/{}", table_path, instant);
}

std::string schema_history_path(const std::string& table_path, const std::string& instant, int table_version) {
  return fmt::format("{}/.hoodie/.schema/{}{}.schemacommit", table_path, instant,
                     table_version < 8 ? "" : "_" + instant);
}

void remove_schema_history(storage::Storage& storage, const std::string& table_path, const std::string& instant) {
  const std::string folder = table_path + "/.hoodie/.schema";
  for (const storage::Entry& entry : storage.list(folder)) {
    if (!entry.name.starts_with(instant)) continue;
    timeline::remove_with_checksum(storage, join_path(folder, entry.name));
    storage.sync(folder);
  }
}

std::string mark_file(storage::Storage& storage, const timeline::Snapshot& snapshot, const std::string& instant,
                      const std::string& partition, const std::string& name, bool is_rewrite) {
  std::string folder = join_path(marker_folder(snapshot.path, instant), partition);
  const bool is_old_log = snapshot.config->version < 8 && name.starts_with('.');
  const std::string path =
      fmt::format("{}/{}.marker.{}", folder, name, is_old_log ? "APPEND" : (is_rewrite ? "MERGE" : "CREATE"));
  try {
    storage.touch(path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotFound) throw;
    storage.make_directories(folder);
    storage.touch(path);
  }
  return folder;
}

Files marked_files(storage::Storage& storage, const std::string& table_path, const std::string& instant) {
  Files files;
  list_marked(storage, table_path, instant, "", files);
  return files;
}

bool is_own_write(storage::Storage& storage, const std::string& timeline_path, const Instant& instant) {
  const std::string path = join_path(timeline_path, instant.file_name(State::Inflight));
  const auto bytes = storage.read_if_present(path);
  return bytes && bytes->find(kWriterKey) != std::string::npos;
}

std::optional<std::string> find_rollback(storage::Storage& storage, const std::string& timeline_path,
                                         const timeline::Timeline& timeline, const std::string& victim) {
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != "rollback" || instant.is_completed()) continue;
    const std::string plan = join_path(timeline_path, instant.file_name(State::Requested));
    if (read_pending(storage, plan, timeline::parse_rollback_victim) == victim) return instant.time;
  }
  return std::nullopt;
}

bool roll_back(const std::shared_ptr<Env>& env, const std::string& table_path, const std::string& instant) {
  storage::Storage& storage = *env->storage;
  const timeline::Head head(env, table_path);
  timeline::Rollback rollback{.victim = {.time = instant, .action = "commit"}};
  Instant own{.action = "rollback"};
  std::string folder;
  bool committed = false;
  head.step([&](const timeline::StepContext& step) -> std::vector<Publication> {
    folder = step.config.timeline_folder;
    const Instant* victim = step.timeline.find(instant);
    committed = victim != nullptr && victim->is_completed();
    if (victim != nullptr) rollback.victim = *victim;
    own.time = find_rollback(storage, join_path(table_path, folder), step.timeline, instant).value_or("");
    if (victim == nullptr || committed || !own.time.empty()) return {};
    own.time = step.time;
    rollback.files = marked_files(storage, table_path, instant);
    return {{join_path(folder, own.file_name(State::Requested)), timeline::format_rollback_plan(rollback)},
            {join_path(folder, own.file_name(State::Inflight)), kWriterKey}};
  });
  if (committed) return false;

  // With neither the victim nor a plan on the timeline, its files were deleted by whoever rolled it back.
  if (!own.time.empty()) {
    fence_and_delete(storage, table_path, rollback);
    for (const State state : {State::Inflight, State::Requested}) {
      timeline::remove_with_checksum(storage,
                                     fmt::format("{}/{}/{}", table_path, folder, rollback.victim.file_name(state)));
    }
    storage.sync(join_path(table_path, folder));
    head.step([&](const timeline::StepContext& step) -> std::vector<Publication> {
      const Instant* pending = step.timeline.find(own.time);
      if (pending == nullptr || pending->is_completed()) return {};
      return {step.file(own, State::Completed, timeline::format_rollback_result(rollback, own.time))};
    });
  }
  remove_leftovers(storage, table_path, instant);
  return true;
}

void remove_leftovers(storage::Storage& storage, const std::string& table_path, const std::string& instant) {
  storage.remove(marker_folder(table_path, instant));
  storage.remove(heartbeat_path(table_path, instant));

  storage.remove(staging_folder(table_path, instant));
  storage.remove(staging_folder(table_path, instant) + kFenced);
}

void recover(const std::shared_ptr<Env>& env, const timeline::Snapshot& snapshot, const std::string& own_instant) {
  storage::Storage& storage = *env->storage;
  const std::string timeline_path = join_path(snapshot.path, snapshot.config->timeline_folder);
  for (const Instant& instant : snapshot.timeline->instants()) {
    if (instant.is_completed() || instant.time == own_instant) continue;
    if (instant.action == "rollback") {
      const std::string plan = join_path(timeline_path, instant.file_name(State::Requested));
      const std::string victim = read_pending(storage, plan, timeline::parse_rollback_victim);
      if (!victim.empty() && is_own_write(storage, timeline_path, instant)) roll_back(env, snapshot.path, victim);
    } else if (!instant.is_write()) {
      continue;
    } else if (is_own_write(storage, timeline_path, instant)) {
      if (!is_alive(*env, snapshot, instant)) roll_back(env, snapshot.path, instant.time);
    } else if (instant.action.ends_with("commit") && !storage.stat(heartbeat_path(snapshot.path, instant.time))) {
      // Spark refuses to roll back a failed write behind a later commit, unless it has a heartbeat file.
      storage.make_directories(storage::parent_path(heartbeat_path(snapshot.path, instant.time)));
      storage.touch(heartbeat_path(snapshot.path, instant.time));
    }
  }
  // A begin step that loses its race leaves the heartbeat of a time that was never used.
  for (const auto& entry : storage.list(heartbeat_path(snapshot.path, ""))) {
    const bool is_unused = all_digits(entry.name) && snapshot.timeline->find(entry.name) == nullptr;
    if (is_unused && !is_alive(*env, snapshot, {entry.name})) storage.remove(heartbeat_path(snapshot.path, entry.name));
  }
  // Either folder can outlast the other: a power cut undoes a removal, or a request arrives late.
  for (const std::string& folder : {staging_folder(snapshot.path, ""), marker_folder(snapshot.path, "")}) {
    for (const auto& entry : storage.list(folder)) {
      const std::string time = entry.name.substr(0, entry.name.find('.'));
      const Instant* instant = snapshot.timeline->find(time);
      const bool is_over = instant != nullptr ? instant->is_completed() : time <= snapshot.timeline->complete_until();
      if (!is_over || !all_digits(time)) continue;
      remove_leftovers(storage, snapshot.path, time);
      storage.remove(folder + entry.name);
    }
  }
}

}  // namespace tarn::table
