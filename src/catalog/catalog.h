// What a lake knows beside its tables' own files. Thread safe. Names match whatever their case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/access_store.h"
#include "catalog/assets.h"
#include "catalog/audit.h"
#include "catalog/store.h"
#include "table/directory.h"

namespace tarn::catalog {

struct View {
  std::string database;
  std::string name;
  std::string query;
  std::string home;                  // The database of the query's bare table names.
  std::vector<std::string> columns;  // Names for the first of the query's.
  std::string comment;
  std::vector<std::string> outputs;  // What its `*` stood for when it was made. Empty if it has none.
};

// Another system's database, by the name that queries use for it.
struct Remote {
  bool operator==(const Remote&) const = default;

  std::string name;
  std::string type;
  std::string address;  // Without its password.
  std::string password_variable;
  std::string password_file;
  bool is_read_only = false;
};

class Catalog : public table::Attachments {
 public:
  // See Home::of.
  explicit Catalog(const std::string& lake_path, const std::string& url = "", const std::string& schema = "tarn");

  const Home& home() const { return home_; }
  Store& store() { return store_; }
  AccessStore& access() { return access_; }
  Audit& audit() { return audit_; }
  Assets& assets() { return assets_; }

  std::optional<table::TableName> find_attached(const std::string& database, const std::string& name) override;
  std::vector<std::string> attached_names(const std::string& database) override;
  // Those at or below a folder.
  std::vector<table::TableName> attached_within(const std::string& folder);
  std::optional<View> find_view(const std::string& database, const std::string& name);
  std::vector<std::string> view_names(const std::string& database);

  // Attached tables and views share their names. These return false if the name is taken.
  bool attach(const table::TableName& name);
  bool add_view(const View& view, bool replaces);
  bool rename(const table::TableName& from, const table::TableName& to);
  void remove(const std::string& database, const std::string& name);

  std::vector<Remote> remotes();
  // These return false if the name is taken, or is not.
  bool add_remote(const Remote& remote);
  bool remove_remote(const std::string& name);

  std::string database_comment(const std::string& database);
  void set_database_comment(const std::string& database, const std::string& comment);

  std::optional<std::string> position(const std::string& table_path, const std::string& consumer);
  // Throws Conflict unless the consumer is at `from`, or new if that is empty.
  void move_consumer(const std::string& table_path, const std::string& consumer, const std::optional<std::string>& from,
                     const std::string& to);
  bool forget_consumer(const std::string& table_path, const std::string& consumer);
  // Without a new path, the table's consumers are forgotten.
  void move_consumers(const std::string& table_path, const std::optional<std::string>& new_path);

 private:
  std::vector<std::string> names(const std::string& database, const char* kind);
  std::string stored_path(const std::string& table_path) const;

  const std::string lake_path_;
  const Home home_;
  Store store_;
  AccessStore access_;
  Audit audit_;
  Assets assets_{store_};
};

}  // namespace tarn::catalog
