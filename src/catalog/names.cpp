#include "catalog/names.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "catalog/definitions.h"
#include "catalog/shared_files.h"
#include "table/settings.h"
#include "timeline/head.h"

namespace tarn::catalog {

using storage::join_path;
using storage::parent_path;
using table::TableName;

namespace {

// Whether it holds no more than a writer makes again while its table is being dropped.
bool is_husk(storage::Storage& storage, const std::string& folder) {
  return std::ranges::all_of(storage.list(folder), [&](const storage::Entry& entry) {
    const bool is_scratch = storage::file_name(folder) == ".hoodie" &&
                            (entry.name == ".tarn" || entry.name == ".heartbeat" || entry.name == ".temp");
    if (!entry.is_directory)
      return entry.name.starts_with(".tarn-test-");  // What a killed test of an object store left.
    return is_scratch || is_husk(storage, join_path(folder, entry.name));
  });
}

}  // namespace

void fail_taken(const TableName& name) {
  fail(ErrorKind::Invalid, "a table or view {}.{} exists already", name.database, name.name);
}

Names::Names(std::shared_ptr<Env> env, const std::string& lake_path, const std::string& catalog_url,
             const std::string& schema)
    : catalog_(std::make_shared<Catalog>(lake_path, catalog_url, schema)),
      directory_(std::move(env), lake_path, catalog_) {}

std::optional<std::string> Names::find_database(const std::string& name) const {
  if (equals_ignoring_case(name, table::kDefaultDatabase)) return table::kDefaultDatabase;
  std::optional<std::string> found;
  for (const auto& database : directory_.databases()) {
    if (database == name || (!found && equals_ignoring_case(database, name))) found = database;
  }
  return found;
}

std::string Names::database(const std::string& name) const {
  const auto found = find_database(name);
  if (!found) fail(ErrorKind::NotFound, "there is no database {} in {}", name, directory_.path());
  return *found;
}

void Names::create_database(const std::string& name, const std::string& comment) {
  table::refuse_reserved_database(name);
  const std::string folder = parent_path(directory_.resolve_in(name, "any").path);
  const auto is_same = [&](const Remote& remote) { return equals_ignoring_case(remote.name, name); };
  if (find_database(name) || std::ranges::any_of(catalog_->remotes(), is_same))
    fail(ErrorKind::Invalid, "the database {} exists already", name);
  catalog_->set_database_comment(name, comment);
  timeline::make_durable_directory(*directory_.env()->storage, folder);
  if (is_on_object_store()) directory_.env()->storage->touch(join_path(folder, ".tarn-database"));
}

void Names::drop_database(const std::string& name, bool with_contents) {
  const std::string spelt = database(name);
  if (spelt == table::kDefaultDatabase) fail(ErrorKind::Invalid, "the database {} cannot be dropped", spelt);
  const std::vector<std::string> tables = directory_.tables(spelt);
  const std::vector<std::string> views = catalog_->view_names(spelt);
  if (!with_contents && !(tables.empty() && views.empty())) {
    fail(ErrorKind::Invalid, "the database {} still has {}; drop that, or add CASCADE", spelt,
         (tables.empty() ? views : tables)[0]);
  }
  // Whatever else lies in the folder is somebody's data. A killed statement may have left a `.tarn-` folder.
  storage::Storage& storage = *directory_.env()->storage;
  const std::string folder = join_path(directory_.path(), spelt);
  if (std::filesystem::is_symlink(folder))
    fail(ErrorKind::Invalid, "{} is a link to a folder elsewhere; remove the link instead", folder);
  for (const auto& entry : storage.list(folder)) {
    const std::string path = join_path(folder, entry.name);
    if (entry.name.starts_with(".tarn-") ||
        (entry.is_directory && (directory_.is_table(path) || is_husk(storage, path))))
      continue;
    fail(ErrorKind::Invalid, "{} holds {}, which is not a table; move it away first", folder, entry.name);
  }
  for (const auto& table : tables) check_droppable(directory_.resolve_in(spelt, table), spelt);

  for (const auto& table : catalog_->attached_names(spelt)) drop_table({spelt, table, "", true});
  for (const auto& table : directory_.tables(spelt)) drop_table(directory_.resolve_in(spelt, table));
  for (const auto& view : views) catalog_->remove(spelt, view);
  catalog_->set_database_comment(spelt, "");
  catalog_->access().forget({spelt});
  storage.remove(folder);
  storage.sync(directory_.path());
}

void Names::require_free(const TableName& name) {
  database(name.database);
  if (is_taken(name)) fail_taken(name);
}

void Names::require_creatable(const TableName& name) {
  if (name.is_attached) directory_.open(name);
  if (is_named(name) && catalog_->find_view(name.database, name.name))
    fail(ErrorKind::Invalid, "{} is a view, not a table", name.name);
}

void Names::move_folder(const std::string& from, const TableName& to) {
  storage::Storage& storage = *directory_.env()->storage;
  timeline::make_durable_directory(storage, parent_path(to.path));
  storage::Moved moved = storage.rename(from, to.path);
  if (moved == storage::Moved::TargetExists && is_husk(storage, to.path)) {
    storage.remove(to.path);
    moved = storage.rename(from, to.path);
  }
  if (moved == storage::Moved::SourceMissing) fail(ErrorKind::NotFound, "{} was dropped or renamed meanwhile", from);
  if (moved == storage::Moved::TargetExists) {
    if (directory_.is_table(to.path)) fail_taken(to);
    fail(ErrorKind::Invalid, "{} holds other files; move them away first", to.path);
  }
  for (const auto& path : {to.path, from}) storage.sync(parent_path(path));
}

void Names::create_table(const TableName& name, const arrow::Schema& schema, const TableOptions& options,
                         const Fill& fill) {
  require_free(name);
  Env& env = *directory_.env();
  // With no rename, the table is written in place. It appears just before its rows are committed.
  if (is_on_object_store()) {
    if (!is_husk(*env.storage, name.path)) {
      if (directory_.is_table(name.path)) fail_taken(name);
      fail(ErrorKind::Invalid, "{} holds other files; move them away first", name.path);
    }
    const auto table = table::Table::define(directory_.env(), name, schema, options);
    catalog_->move_consumers(name.path, std::nullopt);
    if (fill) fill(table);
    table->create();
    return;
  }
  stage_table(name, schema, options, fill, [&](const std::string& staged) { move_folder(staged, name); });
}

void Names::replace_table(const TableName& name, const arrow::Schema& schema, const TableOptions& options,
                          const Fill& fill) {
  if (name.is_attached || is_on_object_store()) {
    fail(ErrorKind::Unsupported,
         "{}.{} is attached or on S3, so its definition cannot change in one step; drop it first", name.database,
         name.name);
  }
  check_droppable(name);
  Env& env = *directory_.env();
  stage_table(name, schema, options, fill, [&](const std::string& staged) {
    const std::string trash = join_path(parent_path(name.path), ".tarn-dropped-" + env.random->nonce());
    move_folder(name.path, {.path = trash});
    move_folder(staged, name);
    catalog_->assets().forget_profile({name.database, name.name});
    remove_shared_files(*this, name.path);
    env.storage->remove(trash);
  });
}

void Names::stage_table(const TableName& name, const arrow::Schema& schema, const TableOptions& options,
                        const Fill& fill, const std::function<void(const std::string& staged)>& publish) {
  Env& env = *directory_.env();
  const TableName staged{name.database, name.name,
                         join_path(parent_path(name.path), ".tarn-new-" + env.random->nonce())};
  const auto table = table::Table::define(directory_.env(), staged, schema, options);
  try {
    table->create();
    if (fill) fill(table);
    catalog_->move_consumers(name.path, std::nullopt);
    publish(staged.path);
  } catch (const std::exception&) {
    env.storage->remove(staged.path);
    throw;
  }
}

void Names::require_location(const std::string& path) const {
  const std::string& lake = directory_.path();
  if ((path + "/").starts_with(lake + "/") || lake.starts_with(path + "/")) {
    fail(ErrorKind::Invalid,
         "a new table's LOCATION must lie apart from the lake, {}, whose folders DROP deletes; leave it out to create "
         "one there",
         lake);
  }
  for (std::string above = parent_path(path); above.size() > 1 && !above.ends_with(":/"); above = parent_path(above)) {
    if (directory_.is_table(above)) fail(ErrorKind::Invalid, "{} is within the table at {}", path, above);
  }
  for (const auto& entry : directory_.env()->storage->list(path)) {
    if (entry.is_directory && directory_.is_table(join_path(path, entry.name)))
      fail(ErrorKind::Invalid, "{} holds the table {}", path, entry.name);
  }
}

void Names::attach(const TableName& name, const std::string& path) {
  require_free(name);
  if (!catalog_->attach({name.database, name.name, path})) fail_taken(name);
}

// Whenever it is killed, the table's rules are in force under the name that it has.
void Names::rename(const TableName& from, const TableName& to) {
  require_free(to);
  AccessStore& access = catalog_->access();
  access.copy({from.database, from.name}, {to.database, to.name});
  hand_down(catalog_->store(), {from.database, from.name}, Object(to.database, to.name), false);
  try {
    move(from, to);
  } catch (const Error&) {
    if (!is_taken(to)) access.forget({to.database, to.name});
    throw;
  }
  move_definitions(catalog_->store(), {from.database, from.name}, Object(to.database, to.name));
  catalog_->assets().move({from.database, from.name}, std::pair(to.database, to.name));
  access.forget({from.database, from.name});
  remove_shared_files(*this, from.path);
}

void Names::move(const TableName& from, const TableName& to) {
  if (from.is_attached || !has_table(from)) {
    if (!is_taken(from)) fail(ErrorKind::NotFound, "there is no table or view {}.{}", from.database, from.name);
    if (!catalog_->rename(from, to)) fail_taken(to);
    return;
  }
  if (is_on_object_store())
    fail(ErrorKind::Unsupported,
         "a table in a lake on S3 cannot be renamed, since its files cannot be moved in one step");
  check_droppable(from);
  move_folder(from.path, to);
  catalog_->move_consumers(from.path, to.path);
  directory_.open(to)->set_name(to);
}

// A table that was copied into the lake's folder, or linked there, may be another engine's.
void Names::check_droppable(const TableName& name, const std::string& dropped_database) {
  if (name.is_attached) return;
  for (const TableName& other : catalog_->attached_within(name.path)) {
    if (other.database == dropped_database) continue;
    fail(ErrorKind::Invalid, "{} holds the files of the attached table {}.{}; drop that name first", name.path,
         other.database, other.name);
  }
  const auto config = timeline::read_config(*directory_.env()->storage, name.path);
  if (!config || !config->get(timeline::key::kWriters).empty()) return;
  fail(ErrorKind::Denied, "tarn did not create {}, so it will not move or delete it until {} is set", name.path,
       timeline::key::kWriters);
}

void Names::forget(const TableName& name) {
  catalog_->assets().move({name.database, name.name}, std::nullopt);
  catalog_->move_consumers(name.path, std::nullopt);
  catalog_->access().forget({name.database, name.name});
  move_definitions(catalog_->store(), {name.database, name.name}, std::nullopt);
}

void Names::drop_table(const TableName& name) {
  const Object object(name.database, name.name);
  hand_down(catalog_->store(), object, std::nullopt, catalog_->access().rules()->limit(object));
  remove_shared_files(*this, name.path);
  if (name.is_attached) return catalog_->remove(name.database, name.name);
  check_droppable(name);
  // The table goes in one step, whenever the deleting ends.
  Env& env = *directory_.env();
  if (is_on_object_store()) {
    env.storage->remove_file(join_path(name.path, timeline::kPropertiesFile));
    forget(name);
    return env.storage->remove(name.path);
  }
  const std::string trash = join_path(parent_path(name.path), ".tarn-dropped-" + env.random->nonce());
  move_folder(name.path, {.path = trash});
  forget(name);
  env.storage->remove(trash);
}

}  // namespace tarn::catalog
