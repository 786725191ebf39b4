#include "catalog/catalog.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "catalog/definitions.h"
#include "catalog/formats.h"
#include "catalog/offerings.h"

namespace tarn::catalog {

Catalog::Catalog(const std::string& lake_path, const std::string& url, const std::string& schema)
    : lake_path_(table::absolute_path(lake_path)),
      home_(Home::of(lake_path_, url, schema)),
      store_(home_, "catalog", catalog_formats()),
      access_(store_),
      audit_(home_) {}

std::optional<table::TableName> Catalog::find_attached(const std::string& database, const std::string& name) {
  const auto rows = store_.read(
      "SELECT name, definition FROM objects WHERE database = ? AND name = ? AND kind = 'table'", {database, name});
  if (rows.empty()) return std::nullopt;
  return table::TableName{database, rows[0][0], rows[0][1], true};
}

std::vector<std::string> Catalog::names(const std::string& database, const char* kind) {
  std::vector<std::string> found;
  for (const auto& row :
       store_.read("SELECT name FROM objects WHERE database = ? AND kind = ? ORDER BY name", {database, kind}))
    found.push_back(row[0]);
  return found;
}

std::vector<std::string> Catalog::attached_names(const std::string& database) { return names(database, "table"); }

std::vector<table::TableName> Catalog::attached_within(const std::string& folder) {
  std::vector<table::TableName> found;
  for (const auto& row : store_.read("SELECT database, name, definition FROM objects WHERE kind = 'table' AND "
                                     "substr(definition || '/', 1, length(?1)) = ?1",
                                     {folder + "/"})) {
    found.push_back({row[0], row[1], row[2], true});
  }
  return found;
}

std::vector<std::string> Catalog::view_names(const std::string& database) { return names(database, "view"); }

std::optional<View> Catalog::find_view(const std::string& database, const std::string& name) {
  const auto rows = store_.read(
      "SELECT name, definition, home, columns, comment, outputs FROM objects WHERE database = ? AND name = ? AND kind "
      "= 'view'",
      {database, name});
  if (rows.empty()) return std::nullopt;
  const Store::Row& row = rows[0];
  return View{database, row[0], row[1], row[2], nlohmann::json::parse(row[3]), row[4], nlohmann::json::parse(row[5])};
}

bool Catalog::attach(const table::TableName& name) {
  return store_.write(
             "INSERT INTO objects (database, name, kind, definition) VALUES (?, ?, 'table', ?) ON CONFLICT DO NOTHING",
             {name.database, name.name, name.path}) > 0;
}

bool Catalog::add_view(const View& view, bool replaces) {
  return store_.write(
             "INSERT INTO objects VALUES (?1, ?2, 'view', ?3, ?4, ?5, ?6, ?7) ON CONFLICT (database, name) DO UPDATE "
             "SET definition = ?3, home = ?4, columns = ?5, comment = ?6, outputs = ?7 WHERE objects.kind = 'view' AND "
             "?8 = "
             "'replace'",
             {view.database, view.name, view.query, view.home, nlohmann::json(view.columns).dump(), view.comment,
              nlohmann::json(view.outputs).dump(), replaces ? "replace" : ""}) > 0;
}

bool Catalog::rename(const table::TableName& from, const table::TableName& to) {
  return store_.change(
             "UPDATE objects SET database = ?1, name = ?2 WHERE database = ?3 AND name = ?4 "
             "AND NOT EXISTS (SELECT 1 FROM objects WHERE database = ?1 AND name = ?2)",
             {to.database, to.name, from.database, from.name}) > 0;
}

void Catalog::remove(const std::string& database, const std::string& name) {
  store_.change("DELETE FROM objects WHERE database = ? AND name = ?", {database, name});
  assets_.move({database, name}, std::nullopt);
  access_.forget({database, name});
  move_definitions(store_, {database, name}, std::nullopt);
}

std::vector<Remote> Catalog::remotes() {
  std::vector<Remote> found;
  for (const auto& row :
       store_.read("SELECT name, type, address, password_variable, password_file, access FROM remotes", {}))
    found.push_back({row[0], row[1], row[2], row[3], row[4], row[5] == "read"});
  return found;
}

bool Catalog::add_remote(const Remote& remote) {
  return store_.write("INSERT INTO remotes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                      {remote.name, remote.type, remote.address, remote.password_variable, remote.password_file,
                       remote.is_read_only ? "read" : "write"}) > 0;
}

bool Catalog::remove_remote(const std::string& name) {
  const bool was_there = store_.change("DELETE FROM remotes WHERE name = ?", {name}) > 0;
  if (!was_there) return false;
  Definitions<Source>(store_).remove({}, name);
  assets_.move({name}, std::nullopt);
  access_.forget({name});
  return true;
}

std::string Catalog::database_comment(const std::string& database) {
  const auto rows = store_.read("SELECT comment FROM databases WHERE name = ?", {database});
  return rows.empty() ? "" : rows[0][0];
}

void Catalog::set_database_comment(const std::string& database, const std::string& comment) {
  if (comment.empty()) {
    store_.change("DELETE FROM databases WHERE name = ?", {database});
  } else {
    store_.write("INSERT INTO databases VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET comment = ?2",
                 {database, comment});
  }
}

// Relative where it can be, so that a lake may be moved.
std::string Catalog::stored_path(const std::string& table_path) const {
  return table_path.starts_with(lake_path_ + "/") ? table_path.substr(lake_path_.size() + 1) : table_path;
}

std::optional<std::string> Catalog::position(const std::string& table_path, const std::string& consumer) {
  const auto rows =
      store_.read("SELECT position FROM consumers WHERE path = ? AND name = ?", {stored_path(table_path), consumer});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

void Catalog::move_consumer(const std::string& table_path, const std::string& consumer,
                            const std::optional<std::string>& from, const std::string& to) {
  const std::string path = stored_path(table_path);
  const int moved =
      from ? store_.write("UPDATE consumers SET position = ? WHERE path = ? AND name = ? AND position = ?",
                          {to, path, consumer, *from})
           : store_.write("INSERT INTO consumers VALUES (?, ?, ?) ON CONFLICT DO NOTHING", {path, consumer, to});
  if (moved == 0) fail(ErrorKind::Conflict, "another process has moved the consumer {} of {}", consumer, table_path);
}

bool Catalog::forget_consumer(const std::string& table_path, const std::string& consumer) {
  return store_.change("DELETE FROM consumers WHERE path = ? AND name = ?", {stored_path(table_path), consumer}) > 0;
}

void Catalog::move_consumers(const std::string& table_path, const std::optional<std::string>& new_path) {
  if (new_path) {
    move_consumers(*new_path, std::nullopt);
    store_.change("UPDATE consumers SET path = ? WHERE path = ?", {stored_path(*new_path), stored_path(table_path)});
  }
  store_.change("DELETE FROM consumers WHERE path = ?", {stored_path(table_path)});
}

}  // namespace tarn::catalog
