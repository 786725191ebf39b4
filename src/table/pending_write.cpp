#include "table/pending_write.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "base/error.h"
#include "table/consent.h"
#include "table/restore.h"
#include "table/rollback.h"
#include "table/write_rules.h"
#include "timeline/file_name.h"
#include "timeline/head.h"
#include "timeline/plans.h"

namespace tarn::table {
namespace {

using storage::join_path;
using storage::Moved;
using storage::parent_path;
using timeline::Publication;
using timeline::State;

void sync_all(Env& env, const std::vector<std::string>& paths) {
  env.io.for_each(paths.size(), [&](std::size_t i) { env.storage->sync(paths[i]); });
}

// The folder and those above it, up to `root`. Any may be new, or may have been made by a writer that then died.
void add_with_parents(std::set<std::string>& folders, std::string folder, const std::string& root) {
  while (folders.insert(folder).second && folder != root) folder = parent_path(folder);
}

}  // namespace

// A rollback takes the staging folder away, which shows as a missing path.
template <class Work>
auto PendingWrite::unless_fenced(const Work& work) const {
  try {
    return work();
  } catch (const Error& error) {
    explain(error);
    throw;
  }
}

void PendingWrite::explain(const Error& error) const {
  if (error.kind() == ErrorKind::NotFound && !storage_->has_file(staged_path(kOpenFile))) fail_rolled_back();
  const auto buckets = [](const timeline::Snapshot& of) { return of.config->get(timeline::key::kBucketCount); };
  if (error.kind() != ErrorKind::Unsupported || !snapshot_ || buckets(*snapshot_).empty()) return;
  // A rescale publishes its groups and their number one after the other, and a snapshot can fall in between.
  timeline::Head(table_->env(), table_->path()).step([](const timeline::StepContext& /*step*/) {
    return std::vector<Publication>();
  });
  const auto now = table_->snapshot();
  if (now->rescaled_at != snapshot_->rescaled_at || buckets(*now) != buckets(*snapshot_))
    throw LostRace(fmt::format("{}: its buckets changed as the write began; nothing was written", table_->path()));
}

PendingWrite::PendingWrite(std::shared_ptr<Table> table, Intent intent)
    : table_(std::move(table)), intent_(std::move(intent)), storage_(table_->env()->storage.get()) {
  if (is_attempt()) token_ = fmt::format("0-0-{}", table_->env()->random->next() % 1'000'000'000);
  try {
    begin();
  } catch (const Error& error) {
    abort();
    // Whatever became of the begin step, no row was committed.
    if (error.kind() == ErrorKind::CommitUnknown) fail(ErrorKind::Unavailable, "nothing was written: {}", error.what());
    throw;
  }
}

PendingWrite::~PendingWrite() {
  if (!settled_) abort();
}

std::vector<Publication> PendingWrite::decide_begin(const timeline::StepContext& step, timeline::Instant& drawn) {
  const std::string& path = table_->path();
  if (!intent_.is_upgrade) check_writable(step.config, path);
  if (pending_restore(step.timeline) != nullptr) {
    finish_restore(table_->env(), *table_->snapshot());
    throw LostRace(fmt::format("{}: a restore was under way; nothing was written", path));
  }
  if (is_attempt()) {
    const timeline::Instant* planned = step.timeline.find(intent_.planned);
    if (planned == nullptr || planned->is_completed())
      throw LostRace(fmt::format("{}: the compaction {} has ended meanwhile", path, intent_.planned));
    drawn = *planned;
    storage_->touch(heartbeat_path(path, drawn.time));
    if (planned->state == State::Inflight) return {};
    return {step.file(drawn, State::Inflight, "")};
  }
  if (intent_.replaces && is_non_blocking(step.config)) {
    fail(ErrorKind::Unsupported,
         "{} has non-blocking writers, which would go on writing into replaced file groups; use DELETE instead", path);
  }
  std::string plan = intent_.plan(step);
  drawn = {.time = step.time, .action = step.config.type == TableType::MergeOnRead ? "deltacommit" : "commit"};
  if (intent_.replaces) {
    drawn.action = !plan.empty() && step.config.version >= 8 ? "clustering" : "replacecommit";
    if (plan.empty()) plan = timeline::format_replace_request();
  }
  storage_->touch(heartbeat_path(path, drawn.time));
  const timeline::CommitMetadata mark{.operation = intent_.operation, .extra = {{kWriterKey, TARN_VERSION}}};
  return {step.file(drawn, State::Requested, std::move(plan)),
          step.file(drawn, State::Inflight, timeline::format_commit(mark, false, step.config.version))};
}

void PendingWrite::begin() {
  const std::string& path = table_->path();
  storage_->make_directories(parent_path(heartbeat_path(path, "")));
  timeline::Instant drawn;
  try {
    timeline::Head(table_->env(), path).step([&](const timeline::StepContext& step) {
      return decide_begin(step, drawn);
    });
  } catch (const Error& error) {
    // The time of a step that certainly lost may belong to a rival, which must not be rolled back.
    if (error.kind() == ErrorKind::CommitUnknown) instant_ = drawn;
    throw;
  }
  instant_ = drawn;
  heartbeat_ = keep_fresh(*table_->env(), heartbeat_path(path, instant()), kHeartbeatPeriodMs);
  storage_->make_directories(staged_path(""));
  unless_fenced([&] { storage_->touch(staged_path(kOpenFile)); });
  snapshot_ = table_->snapshot();
  // A rollback planned before that folder existed has not fenced it.
  check_standing(*snapshot_->config, *snapshot_->timeline);
  recover(table_->env(), *snapshot_, instant());
}

void PendingWrite::abort() noexcept {
  heartbeat_.reset();
  if (instant().empty()) return;
  try {
    if (is_attempt()) return drop_attempt();
    // Frees the disk first, since a rollback needs a little of it.
    for (const File& file : files_) storage_->remove(staged_path(file.staged));
    if (!roll_back(table_->env(), table_->path(), instant())) return;
    for (const auto& path : adopted_) storage_->remove(path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer finds it dead, and finishes this.
  }
}

// Its markers stay, for whoever completes the plan. Without a heartbeat, the next writer takes that up at once.
void PendingWrite::drop_attempt() {
  storage_->remove(staged_path(""));
  for (const File& file : files_)
    storage_->remove_file(join_path(join_path(table_->path(), file.partition), file.name));
  storage_->remove_file(heartbeat_path(table_->path(), instant()));
}

void PendingWrite::remove_other_attempts() {
  for (const auto& [partition, paths] : marked_files(*storage_, table_->path(), instant())) {
    for (const std::string& path : paths) {
      if (std::ranges::count(files_, storage::file_name(path), &File::name) == 0)
        timeline::remove_with_checksum(*storage_, path);
    }
  }
  const std::string folder = parent_path(staged_path(""));
  for (const storage::Entry& entry : storage_->list(folder)) {
    if (entry.name.starts_with(instant())) storage_->remove(join_path(folder, entry.name));
  }
}

std::string PendingWrite::staged_path(const std::string& name) const {
  return join_path(staging_folder(table_->path(), is_attempt() ? instant() + "." + token_ : instant()), name);
}

void PendingWrite::fail_rolled_back() const {
  throw LostRace(fmt::format("{}: the write {} was taken for dead and rolled back; nothing was written", table_->path(),
                             instant()));
}

std::unique_ptr<storage::OutputFile> PendingWrite::create(const std::string& partition, const std::string& name,
                                                          bool is_rewrite) {
  std::unique_lock lock(mutex_);
  const std::string path = staged_path(std::to_string(files_.size()));
  files_.push_back({std::to_string(files_.size()), partition, name, is_rewrite});
  lock.unlock();
  return unless_fenced([&] { return storage_->create(path); });
}

void PendingWrite::adopt(std::string path) {
  const std::scoped_lock lock(mutex_);
  adopted_.push_back(std::move(path));
}

void PendingWrite::add_segment(const index::NewSegment& segment) {
  adopt(index::store_segment(*table_->env(), segment));
}

WriteTicket PendingWrite::ticket() const {
  return {table_->path(), instant(), token_, staged_path(""), definition_of(*snapshot_)};
}

void PendingWrite::take(std::vector<StagedFiles> files) {
  std::vector<StagedFiles::Segment> segments;
  for (StagedFiles& some : files) {
    std::ranges::move(some.data, std::back_inserter(files_));
    std::ranges::move(some.segments, std::back_inserter(segments));
    notes_.merge(some.notes);
  }
  unless_fenced([&] {
    table_->env()->io.for_each(segments.size(), [&](std::size_t i) {
      const auto& [staged, folder, is_durable] = segments[i];
      adopt(index::place_segment(*table_->env(), staged_path(staged), folder, is_durable));
    });
  });
}

void PendingWrite::add_schema_history(const std::string& json) {
  is_exposed_ = true;
  const std::string staged = staged_path("schemas");
  const std::string target = schema_history_path(table_->path(), instant(), snapshot_->config->version);
  timeline::make_durable_directory(*storage_, parent_path(target));
  unless_fenced([&] {
    storage_->write(staged, json);
    storage_->sync(staged);
  });
  if (storage_->rename(staged, target) != Moved::Done) fail_rolled_back();
  storage_->sync(parent_path(target));
}

void PendingWrite::note(const std::string& key, std::string value) {
  const std::scoped_lock lock(mutex_);
  notes_[key] = std::move(value);
}

// Returns the folders to sync.
std::vector<std::string> PendingWrite::write_markers() {
  std::set<std::string> folders = {parent_path(heartbeat_path(table_->path(), instant()))};
  for (const File& file : files_) {
    add_with_parents(folders, mark_file(*storage_, *snapshot_, instant(), file.partition, file.name, file.is_rewrite),
                     table_->path() + "/.hoodie");
  }
  return {folders.begin(), folders.end()};
}

void PendingWrite::place_files() {
  is_exposed_ = true;
  const std::string& root = table_->path();
  std::vector<std::string> unsynced = write_markers();
  std::vector<std::pair<std::string, std::string>> partition_markers;
  std::set<std::string> folders;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    unsynced.push_back(staged_path(files_[i].staged));
    const std::string& partition = files_[i].partition;
    if (!seen.insert(partition).second) continue;
    const std::string folder = join_path(root, partition);
    const bool is_new = snapshot_->slices(partition).empty();
    add_with_parents(folders, folder, is_new ? root : folder);
    if (!is_new) continue;
    storage_->make_directories(folder);
    const auto depth = partition.empty() ? 0 : std::ranges::count(partition, '/') + 1;
    storage_->write(unsynced.emplace_back(staged_path(fmt::format("partition-{}", i))),
                    fmt::format("#partition metadata\ncommitTime={}\npartitionDepth={}\n", instant(), depth));
    partition_markers.emplace_back(unsynced.back(), join_path(folder, timeline::kPartitionMarker));
  }
  sync_all(*table_->env(), unsynced);

  if (!storage_->has_file(staged_path(kOpenFile))) fail_rolled_back();
  bool fenced = false;
  for (const auto& [staged, target] : partition_markers)
    fenced |= storage_->link(staged, target) == Moved::SourceMissing;
  std::atomic<bool> lost_any = false;
  // On an object store each move is a copy.
  table_->env()->io.for_each(files_.size(), [&](std::size_t i) {
    const std::string target = join_path(join_path(root, files_[i].partition), files_[i].name);
    if (storage_->rename(staged_path(files_[i].staged), target) != Moved::Done) lost_any = true;
  });
  if (fenced || lost_any) fail_rolled_back();
  sync_all(*table_->env(), {folders.begin(), folders.end()});
}

void PendingWrite::check_standing(const timeline::TableConfig& config, const timeline::Timeline& timeline) const {
  const std::string folder = join_path(table_->path(), config.timeline_folder);
  const timeline::Instant* own = timeline.find(instant());
  if (own == nullptr || own->is_completed() || pending_restore(timeline) != nullptr ||
      find_rollback(*storage_, folder, timeline, instant()))
    fail_rolled_back();
}

void PendingWrite::check_clustering(const timeline::Timeline& timeline,
                                    const timeline::CommitMetadata& metadata) const {
  for (const timeline::Instant& other : timeline.instants()) {
    if (!timeline::is_clustering(other) || other.time == instant()) continue;
    // tarn's own gives way to writers. Its inflight file comes after its plan and can go before, so the plan is asked.
    const auto plan = storage_->read_if_present(snapshot_->instant_path(other, State::Requested));
    if (!plan || plan->find(kWriterKey) != std::string::npos) continue;
    for (const auto& [partition, file_id] : timeline::planned_groups(*storage_, *snapshot_, other)) {
      const auto touches = [&](const auto& stat) { return stat.partition == partition && stat.file_id == file_id; };
      if (!metadata.replaced.contains(partition) && std::ranges::none_of(metadata.stats, touches)) continue;
      fail(ErrorKind::Conflict,
           "{}: the pending clustering {} is to replace the file group {}; run it with Hudi, or cancel it with tarn "
           "doctor --repair",
           table_->path(), other.time, file_id);
    }
  }
}

void PendingWrite::give_up() {
  if (settled_) return;
  if (!is_exposed_ && !is_attempt()) return withdraw();
  abort();
  settled_ = true;
}

void PendingWrite::withdraw() {
  for (const auto& path : adopted_) storage_->remove_file(path);
  const std::string folder = join_path(table_->path(), snapshot_->config->timeline_folder);

  // The inflight file goes last, as it marks the instant as tarn's to roll back.
  for (const State state : {State::Requested, State::Inflight}) {
    storage_->remove(join_path(folder, instant_.file_name(state)));
    storage_->sync(folder);
  }
  settled_ = true;
  heartbeat_.reset();
  remove_leftovers(*storage_, table_->path(), instant());
}

timeline::Commit PendingWrite::expose(timeline::CommitMetadata metadata) {
  metadata.extra.insert(notes_.begin(), notes_.end());
  if (!std::exchange(are_files_placed_, true)) unless_fenced([&] { place_files(); });
  timeline::Instant done = instant_;
  if (intent_.replaces || is_attempt()) done.action = is_attempt() ? "commit" : "replacecommit";
  return {std::move(done), std::move(metadata)};
}

void PendingWrite::commit(timeline::CommitMetadata metadata,
                          const std::function<void(const timeline::Timeline&)>& check, const Properties& settings) {
  const timeline::Commit done = expose(std::move(metadata));
  const std::string bytes = timeline::format_commit(done.metadata, intent_.replaces, snapshot_->config->version);
  try {
    timeline::Head(table_->env(), table_->path())
        .step([&](const timeline::StepContext& step) -> std::vector<Publication> {
          if (!intent_.is_upgrade) check_writable(step.config, table_->path());
          if (step.config.properties != snapshot_->config->properties) {
            throw LostRace(
                fmt::format("{}: its properties changed during the write; nothing was written", table_->path()));
          }
          check_standing(step.config, step.timeline);
          check_clustering(step.timeline, done.metadata);
          check(step.timeline);
          std::vector<Publication> files = {step.file(done.instant, State::Completed, bytes)};
          Properties properties = settings;
          properties.insert(step.config.properties.begin(), step.config.properties.end());
          if (!settings.empty())
            files.push_back({timeline::kPropertiesFile, timeline::format_config(properties), true});
          return files;
        });
  } catch (const Error& error) {
    settled_ = error.kind() == ErrorKind::CommitUnknown;
    if (settled_) throw Error(error.kind(), error.what(), {.table = table_->path(), .instant = instant()});
    throw;
  }
  settled_ = true;
  heartbeat_.reset();
  try {
    if (is_attempt()) remove_other_attempts();
    remove_leftovers(*storage_, table_->path(), instant());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the commit stands, and the next writer removes them.
  }
}

}  // namespace tarn::table
