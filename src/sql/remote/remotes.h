// The attached databases of one lake. Thread safe.
#pragma once

#include <duckdb.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "catalog/catalog.h"
#include "connectors/database.h"

namespace tarn::sql {

class Remote {
 public:
  // `password` was given in the address, and so is known to this process alone.
  Remote(catalog::Remote stored, std::optional<std::string> password)
      : stored_(std::move(stored)), password_(std::move(password)) {}

  const catalog::Remote& stored() const { return stored_; }
  connectors::Dialect dialect() const { return connectors::dialect_named(stored_.type).value(); }

  std::unique_ptr<connectors::Database> connect() const;

  // Lends the connection that it keeps for the catalog. `use` is called again if that had gone stale.
  void with_connection(const std::function<void(connectors::Database&)>& use);

 private:
  const catalog::Remote stored_;
  const std::optional<std::string> password_;
  std::mutex mutex_;
  std::unique_ptr<connectors::Database> kept_;
};

class Remotes {
 public:
  std::shared_ptr<Remote> find(const std::string& name);  // Null if there is none.

  // Before it is stored: the next follow() is to use this one, with its password.
  void expect(std::shared_ptr<Remote> remote);

  // Attaches and detaches in DuckDB what any process has changed in the catalog.
  void follow(catalog::Catalog& catalog, duckdb::DatabaseInstance& database);

 private:
  void set(const std::string& key, std::shared_ptr<Remote> remote);

  std::mutex following_;
  std::mutex mutex_;  // For changes to `attached_`, and find(), which DuckDB calls from any thread as it attaches.
  std::map<std::string, std::shared_ptr<Remote>> attached_;
  std::map<std::string, std::shared_ptr<Remote>> expected_;
};

}  // namespace tarn::sql
