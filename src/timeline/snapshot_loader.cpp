#include "timeline/snapshot_loader.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "timeline/checkpoint.h"
#include "timeline/file_name.h"
#include "timeline/history.h"
#include "timeline/plans.h"

namespace tarn::timeline {

using storage::join_path;

Listing list_data_files(Env& env, const std::string& table_path) {
  Listing listing;
  for (std::vector<std::string> level = {""}; !level.empty();) {
    std::vector<std::vector<storage::Entry>> found(level.size());
    env.io.for_each(level.size(),
                    [&](std::size_t i) { found[i] = env.storage->list(join_path(table_path, level[i])); });
    std::vector<std::string> next;
    for (std::size_t i = 0; i < level.size(); ++i) {
      const auto has = [&](std::string_view prefix, bool is_directory) {
        return std::ranges::any_of(found[i], [&](const auto& entry) {
          return entry.is_directory == is_directory && entry.name.starts_with(prefix);
        });
      };
      if (!level[i].empty() && has(".hoodie", true)) continue;  // Another table.
      const bool is_partition = has(kPartitionMarker, false);
      for (auto& entry : found[i]) {
        if (!entry.is_directory) {
          if (is_partition) listing[level[i]].push_back(std::move(entry.name));
        } else if (!entry.name.starts_with(".hoodie") && !(is_partition && level[i].empty())) {
          next.push_back(join_path(level[i], entry.name));
        }
      }
    }
    level = std::move(next);
  }
  return listing;
}

namespace {

[[noreturn]] void fail_moved(const std::string& folder) {
  throw Error(ErrorKind::NotFound, fmt::format("the files in {} keep changing", folder), {.file = folder});
}

[[noreturn]] void fail_without_timeline(const Snapshot& snapshot) {
  const std::string folder = join_path(snapshot.path, snapshot.config->timeline_folder);
  // As NotFound it is tried again, in case the first commit came between the two listings.
  throw Error(ErrorKind::NotFound,
              fmt::format("the timeline in {} is missing, though the table has data files", folder), {.file = folder});
}

// After a pause, a checkpoint can hold commits that the listing is too old to show, or all those that it does show.
void refuse_listing_older_than(const Checkpoint& checkpoint, storage::Storage& storage, const Snapshot& snapshot) {
  const std::string& last_time = snapshot.timeline->complete_until();
  const auto goes_on = [&](const Timeline& timeline) {
    return checkpoint.fits(timeline) || timeline.first_write() > checkpoint.next_write;
  };
  const bool has_later_commits = std::ranges::any_of(checkpoint.archive.completions | std::views::values,
                                                     [&](const std::string& time) { return time > last_time; });
  if (!has_later_commits && goes_on(*snapshot.timeline)) return;
  const std::string folder = join_path(snapshot.path, snapshot.config->timeline_folder);
  const Timeline now = Timeline::list(storage, folder);
  if (has_later_commits ? now.last_time() > last_time : goes_on(now)) fail_moved(folder);
}

// On a local disk Hudi 0.15 writes the file in place, so beside such a writer it may not be whole yet.
CommitMetadata read_commit(Env& env, const TableConfig& config, const std::string& path) {
  constexpr std::int64_t kPauseMs = 100;
  for (int tries = config.is_shared() && config.version < 8 ? 30 : 1;; env.clock->sleep_ms(kPauseMs)) {
    try {
      return reading(path, [&] { return parse_commit(env.storage->read(path)); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Corrupt || --tries == 0) throw;
    }
  }
}

std::string extra(const Commit& commit, const char* name) {
  const auto found = commit.metadata.extra.find(name);
  return found == commit.metadata.extra.end() ? "" : found->second;
}

// A service records the schema from when it was planned, so it counts only if no write does.
const Commit* last_with_schema(const Commits& commits) {
  const Commit* service = nullptr;
  for (const auto& commit : commits | std::views::values | std::views::reverse) {
    const auto found = commit->metadata.extra.find("schema");
    if (found == commit->metadata.extra.end() || !found->second.starts_with('{')) continue;
    if (!is_service(*commit)) return commit.get();
    if (service == nullptr) service = commit.get();
  }
  return service;
}

void read_column_ids(Env& env, const Snapshot& snapshot, const Commit& last, TableSchema& schema) {
  const std::string folder = join_path(snapshot.path, ".hoodie/.schema");
  const Timeline versions = Timeline::list(*env.storage, folder);
  for (const Instant& version : versions.instants() | std::views::reverse) {
    if (!version.is_completed() || !snapshot.timeline->is_committed(version.time)) continue;
    const std::string path = join_path(folder, version.file_name());
    schema.history_json = env.storage->read(path);
    schema.history = reading(path, [&] { return parse_schema_history(schema.history_json); });
    break;
  }
  // A restore takes it away.
  if (schema.history.empty() &&
      Timeline::list(*env.storage, join_path(snapshot.path, snapshot.config->timeline_folder)).last_time() >
          snapshot.timeline->complete_until())
    fail_moved(folder);
  if (schema.history.empty()) fail(ErrorKind::Corrupt, "its schema history in {} is missing", folder);
  std::string previous;
  for (const auto& [time, commit] : snapshot.commits) {
    std::string own = extra(*commit, kInternalSchemaKey);
    const bool is_news = !own.empty() && (own != previous || schema.history.contains(time));
    // A compaction may run, and so name its columns, long after its instant. That says nothing of later files.
    if (is_news && is_service(*commit)) schema.history.try_emplace(time + "0", ColumnId(*schema.ids_at(time)));
    if (is_news) schema.history[time] = parse_column_ids(own);
    if (!is_service(*commit)) previous = std::move(own);
  }
  schema.set_ids(extra(last, kInternalSchemaKey));
}

}  // namespace

SnapshotLoader::SnapshotLoader(std::shared_ptr<Env> env, std::string table_path, bool uses_checkpoint)
    : env_(std::move(env)), path_(std::move(table_path)), uses_checkpoint_(uses_checkpoint) {}

std::shared_ptr<const Snapshot> SnapshotLoader::last_loaded() {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::shared_ptr<const Snapshot> SnapshotLoader::load(const std::string& as_of) {
  const std::scoped_lock lock(mutex_);
  for (int attempt = 1;; ++attempt) {
    try {
      return load_once(as_of);
    } catch (const Error& error) {
      // Archival moves timeline files from under a reader.
      if (error.kind() != ErrorKind::NotFound || error.context().file.empty() || attempt == 10) throw;
    }
  }
}

std::shared_ptr<const Snapshot> SnapshotLoader::load_once(const std::string& as_of) {
  storage::Storage& storage = *env_->storage;
  Snapshot snapshot{.path = path_, .config = read_config(storage, path_), .as_of = as_of};
  if (!snapshot.config) fail(ErrorKind::NotFound, "there is no Hudi table at {}", path_);
  const std::string folder = join_path(path_, snapshot.config->timeline_folder);
  const Timeline first = Timeline::list(storage, folder);
  if (as_of.empty() && latest_ && *latest_->timeline == first &&
      latest_->config->properties == snapshot.config->properties) {
    return latest_;
  }
  Timeline second = Timeline::list(storage, folder);
  if (second.has_lost_any_of(first)) {
    // A restore or a checkpoint says what is going, so the gaps do no harm.
    const std::string until = read_checkpoint(storage, path_, 9).value_or(Checkpoint()).until;
    const auto is_restoring = [](const Instant& instant) {
      return instant.action == "restore" && !instant.is_completed();
    };
    const auto is_archived = [&](const Instant& instant) { return instant.time <= until; };
    if (second.has_lost_any_of(first.without(is_archived)) && std::ranges::none_of(second.instants(), is_restoring))
      fail_moved(folder);
    second = second.without(is_archived);
    history_key_.clear();
  }
  // An upgrade takes the timeline to another folder.
  if (snapshot.config->properties.contains(key::kUpgrade) || !latest_ || second.has_lost_any_of(*latest_->timeline)) {
    const auto config = read_config(storage, path_);
    if (config && config->version != snapshot.config->version) fail_moved(folder);
  }
  snapshot.timeline = std::make_shared<Timeline>(second.cut_to(first));
  auto built = build(std::move(snapshot));
  if (as_of.empty()) latest_ = built;
  return built;
}

// A restore of tarn's takes effect as it begins, however long its deleting takes.
void SnapshotLoader::hide_restored(Snapshot& snapshot) const {
  const auto listed = snapshot.timeline;
  for (const Instant& instant : listed->instants()) {
    if (instant.action != "restore" || instant.is_completed()) continue;
    const std::string path = snapshot.instant_path(instant, State::Requested);
    const std::string plan = env_->storage->read(path);
    if (plan.find(kWriterKey) == std::string::npos)
      fail(ErrorKind::Unsupported, "{} is half way through the restore {}; finish that with Hudi", path_, instant.time);
    const Restore restore = reading(path, [&] { return parse_restore_plan(plan); });
    snapshot.timeline = std::make_shared<Timeline>(snapshot.timeline->without(
        [&](const Instant& other) { return std::ranges::count(restore.victims, other.time, &Instant::time) > 0; }));
  }
}

std::shared_ptr<const Snapshot> SnapshotLoader::build(Snapshot snapshot) {
  hide_restored(snapshot);
  read_history(snapshot);
  snapshot.archive = archive_;
  snapshot.listing = listing_;
  read_commits(snapshot);

  snapshot.schema = reading(path_, [&] { return resolve_schema(snapshot); });
  assemble_slices(snapshot);
  if (!snapshot.as_of.empty()) refuse_cleaned(snapshot);
  return std::make_shared<const Snapshot>(std::move(snapshot));
}

void SnapshotLoader::read_archived(const Snapshot& snapshot) {
  storage::Storage& storage = *env_->storage;
  const TableConfig& config = *snapshot.config;
  auto checkpoint = read_checkpoint(storage, path_, config.version);
  archived_until_.clear();
  if (checkpoint) refuse_listing_older_than(*checkpoint, storage, snapshot);
  if (checkpoint && uses_checkpoint_ && checkpoint->fits(*snapshot.timeline)) {
    archived_until_ = checkpoint->until;
    archive_ = std::make_shared<Archive>(std::move(checkpoint->archive));
    listing_ = std::make_shared<Listing>(std::move(checkpoint->unnamed));
    return;
  }
  Archive archive = read_archive(storage, path_, config);
  // Offsets and the like can be older than the commits that are read from the archive. Those files may be gone.
  for (const auto& [time, commit] : checkpoint ? checkpoint->archive.commits : Commits()) {
    if (archive.commits.contains(time) || !snapshot.timeline->is_before_start(time)) continue;
    archive.carried[time] = std::make_shared<Commit>(
        commit->instant,
        CommitMetadata{commit->metadata.operation, {}, commit->metadata.replaced, commit->metadata.extra});
  }
  archive_ = std::make_shared<Archive>(std::move(archive));
}

void SnapshotLoader::read_history(Snapshot& snapshot) {
  const TableConfig& config = *snapshot.config;
  const std::string key = fmt::format("{}/{}", config.version, snapshot.timeline->first_write());
  const bool is_new = std::exchange(history_key_, "") != key;
  if (is_new) read_archived(snapshot);
  const auto is_archived = [&](const Instant& instant) { return instant.time <= archived_until_; };
  if (std::ranges::any_of(snapshot.timeline->instants(), is_archived))
    snapshot.timeline = std::make_shared<Timeline>(snapshot.timeline->without(is_archived));

  const bool has_old_logs = config.has_old_logs() && config.type == TableType::MergeOnRead;
  if ((is_new && archived_until_.empty()) || (has_old_logs && config.version < 8)) {
    Listing listing = list_data_files(*env_, path_);
    // The files of an instant that is pending now would pass for committed once it was rolled back.
    for (auto& [partition, names] : listing) {
      std::erase_if(names, [&](const std::string& name) {
        const auto file = parse_file_name(name);
        if (!file) return true;
        if (snapshot.timeline->instants().empty()) fail_without_timeline(snapshot);
        const bool is_unnamed_log = file->is_log && has_old_logs && file->own_instant.empty();
        return !is_unnamed_log && !snapshot.timeline->is_before_start(file->writer());
      });
    }
    listing_ = std::make_shared<const Listing>(std::move(listing));
  }
  history_key_ = key;
}

void SnapshotLoader::read_commits(Snapshot& snapshot) {
  Commits active;
  std::vector<const Instant*> unread;
  for (const Instant& instant : snapshot.timeline->instants()) {
    if (!instant.is_write() || !instant.is_completed()) continue;
    const auto known = active_commits_.find(instant.time);
    if (known != active_commits_.end() && known->second->instant == instant) {
      active.insert(*known);
    } else {
      unread.push_back(&instant);
    }
  }
  std::vector<CommitMetadata> read(unread.size());
  env_->io.for_each(unread.size(), [&](std::size_t i) {
    const std::string path = snapshot.instant_path(*unread[i], State::Completed);
    read[i] = read_commit(*env_, *snapshot.config, path);
  });
  for (std::size_t i = 0; i < unread.size(); ++i) {
    active[unread[i]->time] = std::make_shared<Commit>(*unread[i], std::move(read[i]));
  }
  active_commits_ = active;

  snapshot.commits = std::move(active);
  snapshot.commits.insert(archive_->commits.begin(), archive_->commits.end());
  snapshot.commits.insert(archive_->carried.begin(), archive_->carried.end());
  if (!snapshot.as_of.empty())
    snapshot.commits.erase(snapshot.commits.upper_bound(snapshot.as_of), snapshot.commits.end());
}

std::shared_ptr<const TableSchema> SnapshotLoader::resolve_schema(const Snapshot& snapshot) {
  const Commit* last = last_with_schema(snapshot.commits);
  if (last == nullptr && !snapshot.config->properties.contains(key::kCreateSchema)) {
    last = last_with_schema(active_commits_);
  }
  const std::string json = last != nullptr ? extra(*last, "schema") : snapshot.config->get(key::kCreateSchema);
  if (json.empty()) fail(ErrorKind::Unsupported, "the table has no columns yet: no commit records a schema");
  const bool has_ids = last != nullptr && !extra(*last, kInternalSchemaKey).empty();
  if (!has_ids && latest_ && latest_->schema->json == json && latest_->schema->history.empty()) return latest_->schema;
  auto schema = std::make_shared<TableSchema>(json, *snapshot.config);
  if (has_ids) read_column_ids(*env_, snapshot, *last, *schema);
  return schema;
}

// Empty if no clean says.
std::string SnapshotLoader::clean_floor(const Snapshot& snapshot) const {
  for (const Instant& instant : snapshot.timeline->instants() | std::views::reverse) {
    if (instant.action != "clean" || !instant.is_completed()) continue;
    const std::string path = snapshot.instant_path(instant, State::Completed);
    std::string floor = reading(path, [&] { return parse_clean_floor(env_->storage->read(path)); });
    if (!floor.empty()) return floor;
  }
  return "";
}

// A cleaner that keeps a number of versions records no floor, so the files themselves are looked for too.
void SnapshotLoader::refuse_cleaned(const Snapshot& snapshot) {
  if (!snapshot.commits.empty() && snapshot.timeline->is_savepointed(snapshot.commits.rbegin()->first)) return;
  const auto& trimmed_until = snapshot.archive->checkpoint_horizon;
  const bool is_archived = snapshot.timeline->is_before_start(snapshot.as_of) || snapshot.as_of < trimmed_until;
  if (!is_archived && std::ranges::count(snapshot.timeline->instants(), "clean", &Instant::action) == 0) return;
  const History history(load_once(""));
  StoredFiles files(*env_->storage, path_);
  const std::string floor = clean_floor(snapshot);
  const auto is_whole = [&](const Partition& partition) {
    return std::ranges::all_of(partition.slices, [&](const FileSlice& slice) { return files.has_all(slice); });
  };
  const bool is_known = history.to_position(snapshot.as_of) >= history.horizon() || (!floor.empty() && !trimmed_until);
  const bool has_files = std::ranges::all_of(snapshot.partitions | std::views::values, is_whole);
  if (snapshot.as_of >= floor && is_known && has_files) return;
  // A clean deletes only what is obsolete, so snapshots from before its floor may be whole too.
  std::string oldest = oldest_whole_snapshot(history, files);
  if (has_files && !oldest.empty() && snapshot.as_of >= oldest) return;
  if (snapshot.as_of < floor && (oldest.empty() || floor < oldest)) oldest = floor;
  fail(ErrorKind::NotFound, "{}: the snapshot as of {} was cleaned away; the oldest one left is {}", path_,
       snapshot.as_of, oldest);
}

}  // namespace tarn::timeline
