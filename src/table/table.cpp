#include "table/table.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "table/pins.h"
#include "table/rollback.h"
#include "table/settings.h"
#include "table/write_rules.h"
#include "timeline/head.h"
#include "timeline/instant_time.h"

namespace tarn::table {

using storage::join_path;

namespace {

// False means that there is a file, which may even be this one.
bool write_unless_present(Env& env, const std::string& path, const std::string& text) {
  storage::Storage& storage = *env.storage;
  if (storage.is_object_store(path)) {
    constexpr int kMaxSends = 5;
    for (int sends = 0; sends < kMaxSends; ++sends) {
      const storage::Swapped swapped = storage.write_if(path, text, "");
      if (swapped != storage::Swapped::Unknown) return swapped == storage::Swapped::Done;
    }
    fail(ErrorKind::Unavailable, "{} cannot be written", path);
  }
  const std::string staged = fmt::format("{}/.tarn/{}", storage::parent_path(path), env.random->nonce());
  storage.write(staged, text);
  storage.sync(staged);
  const bool won = storage.link(staged, path) == storage::Moved::Done;
  storage.remove(staged);
  return won;
}

}  // namespace

Table::Table(std::shared_ptr<Env> env, std::string path, std::shared_ptr<const timeline::Snapshot> definition)
    : env_(std::move(env)),
      path_(std::move(path)),
      definition_(std::move(definition)),
      created_(!definition_),
      loader_(env_, path_) {}

std::shared_ptr<Table> Table::open(std::shared_ptr<Env> env, const std::string& path) {
  if (timeline::read_config(*env->storage, path)) return std::make_shared<Table>(std::move(env), path, nullptr);
  for (const char* folder : {".hoodie", ".hoodie/timeline"}) {
    if (timeline::Timeline::list(*env->storage, join_path(path, folder)).instants().empty()) continue;
    // The first commit may have come between the two looks.
    if (timeline::read_config(*env->storage, path)) return open(std::move(env), path);
    const std::string file = join_path(path, timeline::kPropertiesFile);
    throw Error(ErrorKind::Corrupt, fmt::format("{} is missing, though the table has commits", file), {.file = file});
  }
  return nullptr;
}

std::shared_ptr<Table> Table::define(std::shared_ptr<Env> env, const TableName& name, const arrow::Schema& schema,
                                     const TableOptions& options) {
  auto snapshot = std::make_shared<timeline::Snapshot>();
  snapshot->path = name.path;
  snapshot->config = std::make_shared<timeline::TableConfig>(new_table_properties(name, schema, options));
  snapshot->schema =
      std::make_shared<timeline::TableSchema>(snapshot->config->get(timeline::key::kCreateSchema), *snapshot->config);
  snapshot->timeline = std::make_shared<timeline::Timeline>();
  snapshot->archive = std::make_shared<timeline::Archive>();
  check_writable(*snapshot);
  return std::make_shared<Table>(std::move(env), name.path, std::move(snapshot));
}

std::shared_ptr<const timeline::Snapshot> Table::snapshot(const std::string& as_of) {
  if (!created_) return definition_;
  return loader_.load(as_of.empty() ? "" : timeline::to_instant(as_of));
}

std::shared_ptr<const timeline::Snapshot> Table::pinned_snapshot(const std::string& as_of) {
  if (!created_) return definition_;
  auto earlier = loader_.last_loaded();
  if (!earlier) earlier = snapshot();
  std::string position = as_of.empty() ? earlier->last_position() : timeline::to_instant(as_of);
  if (const std::string pending = earlier->timeline->first_pending_write(); !pending.empty())
    position = std::min(position, pending);
  // A cleaner that misses the pin has planned on a snapshot no later than the one loaded after it.
  auto pin = pin_reader(*env_, *earlier, position);
  auto loaded = snapshot(as_of);
  const timeline::Snapshot* pointer = loaded.get();
  return {std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<const void>>>(std::move(pin),
                                                                                          std::move(loaded)),
          pointer};
}

std::shared_ptr<const timeline::Snapshot> Table::snapshot_with_archive() {
  return created_ ? timeline::SnapshotLoader(env_, path_, /*uses_checkpoint=*/false).load() : definition_;
}

bool Table::create(bool shares) {
  if (created_) return false;
  storage::Storage& storage = *env_->storage;
  timeline::make_durable_directory(storage, join_path(path_, definition_->config->archive_folder));
  for (const char* folder :
       {".temp", ".schema", ".aux/.bootstrap/.partitions", ".aux/.bootstrap/.fileids", ".heartbeat", ".tarn"}) {
    timeline::make_durable_directory(storage, fmt::format("{}/.hoodie/{}", path_, folder));
  }
  const std::string target = join_path(path_, timeline::kPropertiesFile);
  const std::string shared = timeline::format_config(definition_->config->properties);
  // After a lost answer, the comment tells its own file from a twin's.
  const std::string text = fmt::format("#{}\n{}", env_->random->nonce(), shared);
  const bool won = write_unless_present(*env_, target, text);
  // Whoever made the folders may have died before syncing them.
  for (const std::string& folder : {storage::parent_path(target), path_, storage::parent_path(path_)})
    storage.sync(folder);
  const std::string stored = won ? text : storage.read(target);
  if (stored != text && !(shares && stored.ends_with(shared)))
    fail(ErrorKind::Conflict, "another writer created the table {} first", path_);
  created_ = true;
  return stored == text;
}

std::vector<std::string> Table::set_properties(const Properties& changes) {
  create();
  SettingsChange change;
  timeline::Head(env_, path_).step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    change = plan_settings_change(*env_, *snapshot(), changes);
    if (change.properties == step.config.properties) return {};
    return {{timeline::kPropertiesFile, timeline::format_config(change.properties), true}};
  });
  // Only once no reader is told of them any more.
  for (const auto& obsolete : change.obsolete_paths) env_->storage->remove(obsolete);
  return change.notices;
}

void Table::edit_properties(const std::function<void(Properties&)>& edit) {
  timeline::Head(env_, path_).step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    check_writable(step.config, path_);
    Properties properties = step.config.properties;
    edit(properties);
    if (properties == step.config.properties) return {};
    return {{timeline::kPropertiesFile, timeline::format_config(properties), true}};
  });
}

void Table::unset_properties(const std::vector<std::string>& names) {
  edit_properties([&](Properties& properties) {
    // They would go on with a lock that the next ones do not take.
    if (const auto now = snapshot(); now->config->is_shared() && std::ranges::count(names, timeline::key::kWriters) > 0)
      refuse_live_writers(*env_, *now);
    remove_settings(names, properties);
  });
}

void Table::set_name(const TableName& name) {
  edit_properties([&](Properties& properties) {
    properties[timeline::key::kName] = name.name;
    properties[timeline::key::kDatabase] = name.database;
  });
}

bool Table::resolve(const std::string& instant) {
  // Any step publishes a commit that was decided.
  edit_properties([](Properties& /*unchanged*/) {});
  const auto now = snapshot_with_archive();
  if (now->commits.contains(instant) || now->archive->has(instant)) return true;
  const timeline::Instant* pending = now->timeline->find(instant);
  if (pending == nullptr) return false;
  if (!is_own_write(*env_->storage, join_path(path_, now->config->timeline_folder), *pending)) {
    fail(ErrorKind::Invalid, "{}: the instant {} is not a write of tarn's", path_, instant);
  }
  return !roll_back(env_, path_, instant);
}

std::set<std::string> loaded_files(const timeline::Snapshot& snapshot) {
  std::set<std::string> files;
  for (const auto& [time, commit] : snapshot.commits) {
    const auto found = commit->metadata.extra.find(kLoadedFilesKey);
    if (time < snapshot.table_overwritten_at || found == commit->metadata.extra.end()) continue;
    for (std::string& file : split_list(found->second)) files.insert(std::move(file));
  }
  return files;
}

}  // namespace tarn::table
