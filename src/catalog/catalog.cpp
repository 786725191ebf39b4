#include "catalog/catalog.h"

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "storage/storage.h"

namespace tarn::catalog {
namespace {

// Never edit one of these: add another.
constexpr const char* kFormat1 = R"(
  CREATE TABLE objects (
    database TEXT COLLATE NOCASE, name TEXT COLLATE NOCASE, kind TEXT NOT NULL,
    definition TEXT NOT NULL, home TEXT NOT NULL DEFAULT '', columns TEXT NOT NULL DEFAULT '[]',
    comment TEXT NOT NULL DEFAULT '', outputs TEXT NOT NULL DEFAULT '[]', PRIMARY KEY (database, name)) WITHOUT ROWID;
  CREATE TABLE databases (name TEXT COLLATE NOCASE PRIMARY KEY, comment TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE consumers (path TEXT, name TEXT, position TEXT NOT NULL, PRIMARY KEY (path, name)) WITHOUT ROWID;)";
constexpr const char* kFormat2 = R"(
  CREATE TABLE remotes (
    name TEXT COLLATE NOCASE PRIMARY KEY, type TEXT NOT NULL, address TEXT NOT NULL, password_variable TEXT NOT NULL,
    password_file TEXT NOT NULL, access TEXT NOT NULL) WITHOUT ROWID;)";

// SQLite needs a file system, so each user keeps the catalog of a lake on S3.
std::string store_path(const std::string& lake) {
  if (!storage::is_s3_path(lake)) return lake + "/.tarn/catalog.db";
  // NOLINTBEGIN(concurrency-mt-unsafe): tarn never sets variables.
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  const std::string folder =
      state != nullptr && *state == '/' ? state : fmt::format("{}/.local/state", home != nullptr ? home : "");
  return fmt::format("{}/tarn/s3/{}/.tarn/catalog.db", folder, lake.substr(std::string_view("s3://").size()));
}

}  // namespace

Catalog::Catalog(const std::string& lake_path)
    : lake_path_(table::absolute_path(lake_path)), store_(store_path(lake_path_), {kFormat1, kFormat2}) {}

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
  for (const auto& row : store_.read(
           "SELECT database, name, definition FROM objects WHERE kind = 'table' AND instr(definition || '/', ?) = 1",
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
  return store_.write("INSERT OR IGNORE INTO objects (database, name, kind, definition) VALUES (?, ?, 'table', ?)",
                      {name.database, name.name, name.path}) > 0;
}

bool Catalog::add_view(const View& view, bool replaces) {
  return store_.write(
             "INSERT INTO objects VALUES (?1, ?2, 'view', ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE "
             "SET definition = ?3, home = ?4, columns = ?5, comment = ?6, outputs = ?7 WHERE kind = 'view' AND ?8 = "
             "'replace'",
             {view.database, view.name, view.query, view.home, nlohmann::json(view.columns).dump(), view.comment,
              nlohmann::json(view.outputs).dump(), replaces ? "replace" : ""}) > 0;
}

bool Catalog::rename(const table::TableName& from, const table::TableName& to) {
  return store_.change("UPDATE OR IGNORE objects SET database = ?, name = ? WHERE database = ? AND name = ?",
                       {to.database, to.name, from.database, from.name}) > 0;
}

void Catalog::remove(const std::string& database, const std::string& name) {
  store_.change("DELETE FROM objects WHERE database = ? AND name = ?", {database, name});
}

std::vector<Remote> Catalog::remotes() {
  std::vector<Remote> found;
  for (const auto& row :
       store_.read("SELECT name, type, address, password_variable, password_file, access FROM remotes", {}))
    found.push_back({row[0], row[1], row[2], row[3], row[4], row[5] == "read"});
  return found;
}

bool Catalog::add_remote(const Remote& remote) {
  return store_.write("INSERT OR IGNORE INTO remotes VALUES (?, ?, ?, ?, ?, ?)",
                      {remote.name, remote.type, remote.address, remote.password_variable, remote.password_file,
                       remote.is_read_only ? "read" : "write"}) > 0;
}

bool Catalog::remove_remote(const std::string& name) {
  return store_.change("DELETE FROM remotes WHERE name = ?", {name}) > 0;
}

std::string Catalog::database_comment(const std::string& database) {
  const auto rows = store_.read("SELECT comment FROM databases WHERE name = ?", {database});
  return rows.empty() ? "" : rows[0][0];
}

void Catalog::set_database_comment(const std::string& database, const std::string& comment) {
  if (comment.empty()) {
    store_.change("DELETE FROM databases WHERE name = ?", {database});
  } else {
    store_.write("REPLACE INTO databases VALUES (?, ?)", {database, comment});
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
  const int moved = from
                        ? store_.write("UPDATE consumers SET position = ? WHERE path = ? AND name = ? AND position = ?",
                                       {to, path, consumer, *from})
                        : store_.write("INSERT OR IGNORE INTO consumers VALUES (?, ?, ?)", {path, consumer, to});
  if (moved == 0) fail(ErrorKind::Conflict, "another process has moved the consumer {} of {}", consumer, table_path);
}

bool Catalog::forget_consumer(const std::string& table_path, const std::string& consumer) {
  return store_.change("DELETE FROM consumers WHERE path = ? AND name = ?", {stored_path(table_path), consumer}) > 0;
}

void Catalog::move_consumers(const std::string& table_path, const std::optional<std::string>& new_path) {
  if (new_path)
    store_.change("UPDATE OR REPLACE consumers SET path = ? WHERE path = ?",
                  {stored_path(*new_path), stored_path(table_path)});
  store_.change("DELETE FROM consumers WHERE path = ?", {stored_path(table_path)});
}

}  // namespace tarn::catalog
