#include "timeline/head.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "timeline/checkpoint.h"
#include "timeline/instant_time.h"
#include "timeline/metadata_table.h"

namespace tarn::timeline {
namespace {

using storage::join_path;

using storage::parent_path;

constexpr int kFormat = 1;
constexpr std::int64_t kMaxLeadMs = 1000;
constexpr std::int64_t kMaxWaitMs = 60'000;
constexpr int kMaxAttempts = 1000;
// The lock provider writes it too, on finding that its lease was taken.
constexpr const char* kIntrusionFile = "intrusion";

std::string checksum_path(const std::string& path) {
  return join_path(parent_path(path), "." + storage::file_name(path) + ".crc");
}

std::string instant_of(const std::string& path) {
  const std::string name = storage::file_name(path);
  return name.substr(0, name.find_first_of("_."));
}

bool is_pending_file(const std::string& path) { return path.ends_with(".requested") || path.ends_with(".inflight"); }

// The writes that are pending, but for one that these files complete.
std::vector<std::string> pending_after(const Timeline& timeline, const std::vector<Publication>& files) {
  std::vector<std::string> times;
  for (const Instant& instant : timeline.instants()) {
    const auto ends_it = [&](const Publication& file) { return instant_of(file.path) == instant.time; };
    if (instant.is_write() && !instant.is_completed() && std::ranges::none_of(files, ends_it))
      times.push_back(instant.time);
  }
  return times;
}

bool is_archived(storage::Storage& storage, const std::string& table_path, const std::string& instant_path) {
  const auto checkpoint = read_checkpoint(storage, table_path, 9);
  return checkpoint && checkpoint->archive.commits.contains(instant_of(instant_path));
}

}  // namespace

struct Head::Record {
  struct File {
    std::string path;
    bool replaces = false;
  };

  std::string nonce;
  std::string time;
  std::string previous;  // What the step before published, to tell if another engine committed in between.
  std::vector<File> files;
  HeadValue pointer;  // Of the head's own record.

  std::int64_t at_ms = 0;           // The step's time since 1970, which a lease waits for.
  std::int64_t lease_until_ms = 0;  // While one of Hudi's writers holds the head.
  std::string holder;
  // Set by tarn's steps in a shared table. Until the next step, no write can rightly complete.
  std::optional<std::vector<std::string>> pending;

  std::string name() const { return "steps/" + nonce; }
  std::string subject() const { return files.empty() ? name() : files.back().path; }
  // Whether it completes an instant or changes the properties, and does nothing else but tell the metadata table.
  bool is_lone_outcome() const {
    const auto is_own = [](const File& file) { return !file.path.starts_with(kMetadataFolder); };
    return std::ranges::count_if(files, is_own) == 1 && is_own(files.back()) && !is_pending_file(files.back().path);
  }
  std::string staged_name(std::size_t file) const { return fmt::format("steps/{}.{}", nonce, file); }
};

Publication StepContext::file(Instant instant, State state, std::string bytes) const {
  instant.completed = state == State::Completed && config.version >= 8 ? time : "";
  return {join_path(config.timeline_folder, instant.file_name(state)), std::move(bytes)};
}

Head::Head(std::shared_ptr<Env> env, std::string table_path)
    : env_(std::move(env)), table_path_(std::move(table_path)), pointer_(HeadPointer::open(*env_, path(""))) {}

std::string Head::path(const std::string& relative) const {
  return join_path(join_path(table_path_, kOwnFolder), relative);
}

void Head::step(const Decide& decide) const {
  storage::Storage& storage = *env_->storage;
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const Record head = read_unleased();
    if (!is_published(head)) finish(head);
    const auto config = read_config(storage, table_path_);
    if (!config) fail(ErrorKind::NotFound, "there is no Hudi table at {}", table_path_);
    const Timeline timeline = Timeline::list(storage, join_path(table_path_, config->timeline_folder));
    if (config->is_shared()) refuse_after_intrusion(head, timeline);
    Record record{env_->random->nonce(), next_time(*config, timeline, head),
                  head.files.empty() ? "" : head.files.back().path};
    const StepContext context{*config, timeline, record.time};
    std::vector<Publication> files = decide(context);
    if (files.empty()) return;
    if (config->is_shared()) record.pending = pending_after(timeline, files);
    if (const std::string zone = config->timeline_zone(); !zone.empty()) {
      const std::int64_t now_ms = env_->clock->now_ms();
      record.at_ms = now_ms + parse_instant(record.time).value_or(0) - to_wall_ms(now_ms, zone);
    }
    const std::vector<Publication> mirrored = mirror_in_metadata(*env_, table_path_, context, files);
    files.insert(files.begin(), mirrored.begin(), mirrored.end());
    for (const auto& file : files) record.files.push_back({file.path, file.replaces});
    if (!try_step(head, record, files)) {
      env_->clock->sleep_ms(static_cast<std::int64_t>(env_->random->next() % std::min(attempt + 1, 20)));
      continue;
    }
    return;
  }
  throw LostRace(fmt::format("{}: other writers got in first {} times", table_path_, kMaxAttempts));
}

bool Head::try_step(const Record& head, const Record& record, const std::vector<Publication>& files) const {
  storage::Storage& storage = *env_->storage;
  const std::vector<storage::Entry> earlier = storage.list(path("steps"));
  if (!stage(record, files) || !swap(head, record)) {
    discard(record);
    return false;
  }
  try {
    publish(record);
    if (record.is_lone_outcome() && !storage.has_file(join_path(table_path_, files.back().path)) &&
        !is_archived(storage, table_path_, files.back().path)) {
      fail(ErrorKind::NotFound, "another engine has written meanwhile");
    }
  } catch (const Error& error) {
    fail(ErrorKind::CommitUnknown, "{} was decided, but may not have been published; the next write settles it: {}",
         record.subject(), error.what());
  }
  collect(earlier);
  return true;
}

Head::Record Head::read_unleased() const {
  constexpr std::int64_t kDriftMs = 2000;
  constexpr std::int64_t kPollMs = 20;
  constexpr std::int64_t kPatienceMs = 1'800'000;
  for (const std::int64_t start_ms = env_->clock->now_ms();; env_->clock->sleep_ms(kPollMs)) {
    Record head = read();
    const std::int64_t now_ms = env_->clock->now_ms();
    if (head.lease_until_ms == 0 || now_ms > head.lease_until_ms + kDriftMs) return head;
    if (now_ms - start_ms > kPatienceMs)
      fail(ErrorKind::Unavailable, "{}: Hudi's writer {} has held the lock for 30 minutes", table_path_, head.holder);
  }
}

std::string Head::find_intruder(const Record& head, const Timeline& timeline) const {
  if (!head.pending) return "";
  const auto intruder = std::ranges::find_if(timeline.instants(), [&](const Instant& instant) {
    return instant.is_write() && instant.is_completed() &&
           (instant.position() > head.time || std::ranges::count(*head.pending, instant.time) > 0);
  });
  // The timeline may be newer than the head.
  if (intruder == timeline.instants().end() || read().nonce != head.nonce) return "";
  return fmt::format("the commit {} was made without tarn's lock", intruder->time);
}

void Head::refuse_after_intrusion(const Record& head, const Timeline& timeline) const {
  if (const std::string found = find_intruder(head, timeline); !found.empty()) {
    const std::string staged = path(fmt::format("steps/{}", env_->random->nonce()));
    env_->storage->write(staged, found);
    env_->storage->link(staged, path(kIntrusionFile));
  }
  if (const auto why = env_->storage->read_if_present(path(kIntrusionFile))) {
    fail(ErrorKind::Conflict, "{}: {}, so tarn has stopped writing. Put that right, and run tarn doctor --repair",
         table_path_, *why);
  }
}

std::string Head::intrusion(const Timeline& timeline) const {
  if (const auto noted = env_->storage->read_if_present(path(kIntrusionFile))) return *noted;
  return pointer_->read() ? find_intruder(read(), timeline) : "";
}

void Head::forgive() const {
  for (bool is_done = false; !is_done;) {
    const Record head = read_unleased();
    if (!is_published(head)) finish(head);
    is_done = try_step(head, {.nonce = env_->random->nonce(), .time = head.time, .at_ms = head.at_ms}, {});
  }
  env_->storage->remove_file(path(kIntrusionFile));
}

void Head::create() const {
  make_durable_directory(*env_->storage, path("steps"));
  const Record first{.nonce = env_->random->nonce()};
  if (stage(first, {}) && !pointer_->swap(std::nullopt, first.nonce)) discard(first);
}

Head::Record Head::read() const {
  storage::Storage& storage = *env_->storage;
  // A record goes once its step is superseded.
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const std::optional<HeadValue> head = pointer_->read();
    if (!head) {
      if (!read_config(storage, table_path_)) fail(ErrorKind::NotFound, "there is no Hudi table at {}", table_path_);
      create();
      continue;
    }
    Record record{.nonce = head->steps[0], .pointer = *head};
    const auto text = storage.read_if_present(path(record.name()));
    if (!text) continue;
    reading(path(record.name()), [&] {
      const auto json = nlohmann::json::parse(*text);
      if (json.at("format") != kFormat) fail(ErrorKind::Unsupported, "it was written by a newer tarn");
      record.time = json.at("time");
      record.at_ms = json.value("at_ms", std::int64_t{0});
      record.lease_until_ms = json.value("lease_until_ms", std::int64_t{0});
      record.holder = json.value("holder", "");
      if (json.contains("pending")) record.pending = json.at("pending").get<std::vector<std::string>>();
      for (const auto& file : json.at("files")) record.files.push_back({file.at("path"), file.at("replaces")});
    });
    return record;
  }
  throw Error(ErrorKind::Corrupt,
              fmt::format("{} is damaged: it must hold one file, named after a record in steps. With no writer "
                          "running, it is safe to delete",
                          path("head")),
              {.file = path("head")});
}

std::string Head::next_time(const TableConfig& config, const Timeline& timeline, const Record& head) const {
  const std::string last = std::max(timeline.last_time(), head.time);
  const std::int64_t floor_ms = parse_instant(last).value_or(0) + 1;
  // Consent and upgrades run before the zone is named. This time is in the past in any zone.
  if (config.timeline_zone().empty()) return format_instant(floor_ms);
  const std::int64_t now_ms = to_wall_ms(env_->clock->now_ms(), config.timeline_zone());
  if (floor_ms - now_ms > kMaxWaitMs) {
    fail(ErrorKind::Invalid, "{}: the instant {} is ahead of this machine's time in {}, {}. Check the clock and {}",
         table_path_, last, config.timeline_zone(), format_instant(now_ms), key::kLocalZone);
  }
  if (floor_ms - now_ms > kMaxLeadMs) env_->clock->sleep_ms(floor_ms - now_ms - kMaxLeadMs);
  return format_instant(std::max(now_ms, floor_ms));
}

// Returns false if a step that won meanwhile has collected the files.
bool Head::stage(const Record& record, const std::vector<Publication>& files) const {
  storage::Storage& storage = *env_->storage;
  nlohmann::json json = {
      {"format", kFormat}, {"time", record.time}, {"previous", record.previous}, {"files", nlohmann::json::array()}};
  json["at_ms"] = record.at_ms;
  if (record.pending) json["pending"] = *record.pending;
  std::vector<std::string> written = {path("steps"), path(record.name())};
  try {
    for (std::size_t i = 0; i < files.size(); ++i) {
      json["files"].push_back({{"path", files[i].path}, {"replaces", files[i].replaces}});
      storage.write(written.emplace_back(path(record.staged_name(i))), files[i].bytes);
    }
    storage.write(path(record.name()), json.dump());
    env_->io.for_each(written.size(), [&](std::size_t i) { storage.sync(written[i]); });
  } catch (const Error& error) {
    discard(record);
    if (error.kind() != ErrorKind::NotFound || !storage.stat(path("steps"))) throw;
    return false;
  }
  return true;
}

bool Head::swap(const Record& from, const Record& to) const {
  try {
    return pointer_->swap(from.pointer, to.nonce);
  } catch (const Error& error) {
    // The store was found unfit before anything was sent.
    if (error.kind() == ErrorKind::Unsupported) throw;

    fail(ErrorKind::CommitUnknown, "it is not known whether {} was decided: {}", to.subject(), error.what());
  }
}

bool Head::is_published(const Record& record) const {
  if (record.files.empty()) return true;
  // A replacement leaves no staged file behind to show whether its directory was synced.
  if (std::ranges::any_of(record.files, &Record::File::replaces)) return false;
  // The last goes last. An earlier one that a power cut or a late request brings back must not be published alone.
  return !env_->storage->has_file(path(record.staged_name(record.files.size() - 1)));
}

// To another engine, a commit that was decided but never published is a failed write. If one has had its turn since,
// it may have rolled the files back or written the same keys, so the step is dropped. Nobody was told that it stood.
void Head::finish(const Record& record) const {
  storage::Storage& storage = *env_->storage;
  const auto config = record.is_lone_outcome() ? read_config(storage, table_path_) : nullptr;
  if (config) {
    const Timeline timeline = Timeline::list(storage, join_path(table_path_, config->timeline_folder));
    const Record::File& file = record.files.back();
    const Instant* instant = timeline.find(instant_of(file.path));
    const bool is_visible = instant != nullptr && instant->is_completed();
    if (!is_visible && (timeline.last_time() > record.time || (!file.replaces && instant == nullptr))) {
      // The outcome goes first, so that a rival cannot publish it without the rest.
      for (std::size_t i = record.files.size(); i-- > 0;) storage.remove_file(path(record.staged_name(i)));
    }
  }
  publish(record);
}

// Publishes from the staged files and then removes them, so that a late publisher finds nothing to bring back.
void Head::publish(const Record& record) const {
  storage::Storage& storage = *env_->storage;
  pointer_->sync();
  std::set<std::string> folders;
  for (std::size_t i = 0; i < record.files.size(); ++i) {
    const std::string staged = path(record.staged_name(i));
    const std::string target = join_path(table_path_, record.files[i].path);
    // Hudi would never notice that a power cut had left a commit without its part in the metadata table.
    if (i > 0 && record.files[i - 1].path.starts_with(kMetadataFolder) && !folders.contains(parent_path(target))) {
      for (const auto& folder : std::exchange(folders, {})) storage.sync(folder);
    }
    if (record.files[i].replaces) {
      if (storage.has_file(staged)) storage.remove_file(checksum_path(target));
      storage.rename(staged, target);
    } else {
      storage.link(staged, target);
    }
    folders.insert(parent_path(target));
  }
  for (const auto& folder : folders) storage.sync(folder);
  for (std::size_t i = 0; i < record.files.size(); ++i) storage.remove_file(path(record.staged_name(i)));
}

void Head::discard(const Record& record) const noexcept {
  try {
    for (std::size_t i = 0; i < record.files.size(); ++i) env_->storage->remove_file(path(record.staged_name(i)));
    env_->storage->remove_file(path(record.name()));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nothing reads a record that is not the head's.
  }
}

// Whatever was staged before a step won was meant for a head that is now gone, so it can never be published.
void Head::collect(const std::vector<storage::Entry>& earlier) const noexcept {
  try {
    for (const auto& entry : earlier) {
      if (!entry.is_directory) env_->storage->remove_file(path("steps/" + entry.name));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next step collects them.
  }
}

void make_durable_directory(storage::Storage& storage, const std::string& path) {
  for (const auto& made : storage.make_directories(path)) storage.sync(parent_path(made));
}

void remove_with_checksum(storage::Storage& storage, const std::string& path) {
  storage.remove_file(path);
  storage.remove_file(checksum_path(path));
}

}  // namespace tarn::timeline
