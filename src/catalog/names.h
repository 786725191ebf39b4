// Creates, renames and drops a lake's databases, tables and views. Thread safe.
// A database is a folder of the lake, and a table is a folder of its database or a name in the catalog.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "catalog/catalog.h"

namespace tarn::catalog {

class Names {
 public:
  // See Home::of for the last two.
  Names(std::shared_ptr<Env> env, const std::string& lake_path, const std::string& catalog_url = "",
        const std::string& schema = "tarn");

  table::Directory& directory() { return directory_; }
  Catalog& catalog() { return *catalog_; }

  // As it is spelt on storage.
  std::optional<std::string> find_database(const std::string& name) const;
  std::string database(const std::string& name) const;  // Throws NotFound.
  void create_database(const std::string& name, const std::string& comment);
  void drop_database(const std::string& name, bool with_contents);

  bool has_table(const table::TableName& name) const { return name.is_attached || directory_.is_table(name.path); }
  // Whether the lake has a name for it, and not only a path.
  bool is_named(const table::TableName& name) const {
    return name.is_attached || storage::parent_path(storage::parent_path(name.path)) == directory_.path();
  }
  bool is_taken(const table::TableName& name) {
    return has_table(name) || catalog_->find_view(name.database, name.name);
  }
  // Throws unless its database exists and the name is free.
  void require_free(const table::TableName& name);
  // For a table that is about to be made by other means, which also make its database.
  void require_creatable(const table::TableName& name);

  // `fill` may write to the table, which gets its name only afterwards.
  using Fill = std::function<void(const std::shared_ptr<table::Table>&)>;
  void create_table(const table::TableName& name, const arrow::Schema& schema, const TableOptions& options,
                    const Fill& fill);
  // The same in place of a table that is there, whose grants, rules and checks stay. Its history goes.
  void replace_table(const table::TableName& name, const arrow::Schema& schema, const TableOptions& options,
                     const Fill& fill);
  // Throws unless a new table can lie there without mingling with others.
  void require_location(const std::string& path) const;
  // The table must be at `path`.
  void attach(const table::TableName& name, const std::string& path);
  void rename(const table::TableName& from, const table::TableName& to);  // A view too.
  void drop_table(const table::TableName& name);

 private:
  bool is_on_object_store() const { return directory_.env()->storage->is_object_store(directory_.path()); }
  void check_droppable(const table::TableName& name, const std::string& dropped_database = "");
  void move(const table::TableName& from, const table::TableName& to);
  void stage_table(const table::TableName& name, const arrow::Schema& schema, const TableOptions& options,
                   const Fill& fill, const std::function<void(const std::string& staged)>& publish);
  void forget(const table::TableName& name);
  void move_folder(const std::string& from, const table::TableName& to);

  const std::shared_ptr<Catalog> catalog_;
  table::Directory directory_;
};

[[noreturn]] void fail_taken(const table::TableName& name);

}  // namespace tarn::catalog
