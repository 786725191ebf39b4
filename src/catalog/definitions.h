// What users have defined beside tables: materialized views, checks and pipelines. Thread safe.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/access_rules.h"
#include "catalog/schedule.h"
#include "catalog/store.h"
#include "tarn/options.h"

namespace tarn::catalog {

// Whose rights a definition has when it runs by itself. Empty for the lake's owner.
struct Author {
  std::string user;
  std::string user_id;
};

struct MaterializedView {
  // Its sources, and those that it once read.
  std::set<std::string> origins() const;

  Object object;
  std::string id;  // Its table has the same.
  std::string query;
  std::string home;                  // The database of the query's bare table names.
  std::vector<std::string> outputs;  // The query's columns when it was made.
  std::string zone;                  // The query is always read in this time zone.
  Schedule schedule;
  Author author;
  std::vector<std::string> sources;  // The lake's tables that it read when last refreshed, as `database.name`.
  std::set<std::string> once_read;   // Other tables whose rows it or its history may hold.
  bool outlived_rules = false;       // One of those was dropped with access rules on it.
  std::int64_t due_ms = 0;
  std::string failure;  // Of the last refresh.
};

struct Check {
  Object object;
  std::string name;
  std::string rule;  // As typed.
  std::string home;
  std::string zone;
  bool is_blocking = true;
  std::string step;  // The pipeline's step that declares it, if one does.
  Author author;
};

struct Pipeline {
  std::string name;
  Properties files;  // By their paths in its folder.
  Properties parameters;
  Properties settings;
  Schedule schedule;
  std::vector<std::string> watched;  // Tables whose commits start it.
  Author author;
  std::int64_t due_ms = 0;
  Properties seen;  // The watched tables' positions when it last started.
};

// `T` is one of the three above, or of those in offerings.h.
template <class T>
class Definitions {
 public:
  explicit Definitions(Store& store) : store_(&store) {}

  // Those on objects within this one.
  std::vector<T> list(const Object& within = {}) const;
  std::optional<T> find(const Object& object, const std::string& name = "") const;
  void put(const T& definition) const;
  // Changes the stored one, if there is one, in one step. `change` returns whether it did.
  bool edit(const Object& object, const std::string& name, const std::function<bool(T&)>& change) const;
  bool remove(const Object& object, const std::string& name = "") const;

 private:
  std::vector<T> select(const std::string& condition, Store::Row values) const;

  Store* store_;
};

// For a table or view that is renamed, or without `to` dropped. Its checks' results and its lineage go with it.
void move_definitions(Store& store, const Object& from, const std::optional<Object>& to);

// For a table that is renamed, or without `to` dropped: the views that hold its rows remember where those came from.
void hand_down(Store& store, const Object& from, const std::optional<Object>& to, bool has_rules);

// Of `database.name`.
Object object_named(const std::string& text);

}  // namespace tarn::catalog
