#include "table/table.h"

#include <algorithm>
#include "base/error.h"
#include "table/settings.h"
#include "table/write_rules.h"
#include "timeline/head.h"
#include "timeline/instant_time.h"

namespace tarn::table {

using storage::join_path;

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

void Table::create() {
  if (created_) return;
  storage::Storage& storage = *env_->storage;
  for (const char* folder : {"timeline/history", ".temp", ".schema", ".aux/.bootstrap/.partitions",
                             ".aux/.bootstrap/.fileids", ".heartbeat", ".tarn"}) {
    timeline::make_durable_directory(storage, fmt::format("{}/.hoodie/{}", path_, folder));
  }
  const std::string staged = fmt::format("{}/{}/{}", path_, timeline::kOwnFolder, env_->random->nonce());
  const std::string target = join_path(path_, timeline::kPropertiesFile);
  const std::string text = timeline::format_config(definition_->config->properties);
  storage.write(staged, text);
  storage.sync(staged);
  const bool won = storage.link(staged, target) == storage::Moved::Done;
  storage.remove(staged);
  // Whoever made the folders may have died before syncing them.
  for (const std::string& folder : {storage::parent_path(target), path_, storage::parent_path(path_)})
    storage.sync(folder);
  if (!won && storage.read(target) != text)
    fail(ErrorKind::Conflict, "another writer created the table {} first", path_);
  created_ = true;
}

std::vector<std::string> Table::set_properties(const Properties& changes) {
  create();
  SettingsChange change;
  timeline::Head(env_, path_).step([&](const timeline::StepContext& step) -> std::vector<timeline::Publication> {
    change = plan_settings_change(*env_, *snapshot(), changes);
    if (change.properties == step.config.properties) return {};
    return {{timeline::kPropertiesFile, timeline::format_config(change.properties), true}};
  });
  // Only once no reader is told of the metadata table any more.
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
  std::ranges::for_each(names, check_removable);
  edit_properties([&](Properties& properties) {
    for (const std::string& name : names) properties.erase(name);
  });
}

void Table::set_name(const TableName& name) {
  edit_properties([&](Properties& properties) {
    properties[timeline::key::kName] = name.name;
    properties[timeline::key::kDatabase] = name.database;
  });
}

std::vector<std::string> Table::commit_metadata(const std::string& key) {
  const auto current = snapshot();
  std::vector<std::string> values;
  for (const auto& [time, commit] : current->commits) {
    const auto found = commit->metadata.extra.find(key);
    if (time >= current->table_overwritten_at && found != commit->metadata.extra.end()) values.push_back(found->second);
  }
  return values;
}

}  // namespace tarn::table
