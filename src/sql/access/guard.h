// Holds one session to its user's rights. Everything that reads or changes the lake for a statement asks this first.
// Thread safe. Its checks throw Denied.
#pragma once

#include <duckdb.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "catalog/estate.h"
#include "catalog/rights.h"

namespace tarn::sql {

using catalog::Privilege;

class Guard : public duckdb::ClientContextState {
 public:
  // For whoever can read the lake's files anyway. It allows everything.
  Guard() = default;
  Guard(std::shared_ptr<catalog::Estate> estate, catalog::Account account);

  // Throws for a connection of a guarded engine that was given none.
  static Guard& of(duckdb::ClientContext& context);
  // Another connection, under the same guard.
  static std::unique_ptr<duckdb::Connection> connect_beside(duckdb::ClientContext& context);
  static void install(duckdb::ClientContext& context, duckdb::shared_ptr<Guard> guard);

  // Before each statement, so that a revoke reaches an open session.
  void refresh();
  // A transaction's writes take effect at its commit, so that needs their privileges again.
  void forget_writes();
  void require_writes_again() const;
  // The tables that were asked for since the last call, for the audit log.
  std::set<catalog::Object> take_reads();

  bool is_owner() const { return !estate_; }
  const catalog::Account& account() const { return account_; }
  bool is_administrator() const { return is_owner() || rights()->is_administrator(); }
  // Of the lake itself, and not of a tenant.
  bool is_root_administrator() const { return is_administrator() && account_.realm.is_root(); }
  bool has_role(const std::string& name) const { return is_owner() || rights()->has_role(lower(name)); }
  // Changes whenever the rules do.
  std::string version() const { return is_owner() ? "" : rights()->rules()->version; }

  bool sees(const catalog::Object& object) const { return is_owner() || rights()->sees(object); }
  bool sees_database(const std::string& name) const { return name == table::kDefaultDatabase || sees({name}); }
  bool has(Privilege privilege, const catalog::Object& object, const std::string& column = "") const {
    return is_owner() || rights()->has(privilege, object, column);
  }
  bool may_edit(const catalog::Object& table) const {
    return has(Privilege::Delete, table) || rights()->has_some(Privilege::Update, table);
  }
  // What require_reading() asks.
  bool may_read(const catalog::Object& table) const;
  bool may_execute(const std::string& endpoint) const {
    return is_owner() || rights()->has_on_name(Privilege::Execute, endpoint);
  }
  catalog::Restriction restriction(const catalog::Object& table) const;

  void require_administrator() const;
  void require_root_administrator(const char* purpose) const;
  void require(Privilege privilege, const catalog::Object& object, const std::string& column = "") const;
  // SELECT on at least one column.
  catalog::Restriction require_reading(const catalog::Object& table) const;
  // The privilege, and no restriction.
  void require_whole(Privilege privilege, const catalog::Object& table) const;
  void require_attaching() const;

  // What the table's rules are kept under. For a table that has only a path, this requires that path instead.
  std::optional<catalog::Object> identify(const table::TableName& table, Privilege privilege) const;

  bool may_use_path(Privilege privilege, const std::string& path) const;
  // Only whether a READ grant covers this real path, which is quick.
  bool is_granted_path(const std::string& real) const {
    return is_owner() || rights()->may_use_path(Privilege::Read, real);
  }
  void require_path(Privilege privilege, const std::string& path) const;
  // For paths that a metastore gave: they must hold nothing that has rules of its own in the lake.
  void require_apart(const std::vector<std::string>& paths) const;
  // Until the next statement, just this path may be read: it is a registered table's.
  void trust_path(const std::string& path);
  bool trusts_path(const std::string& path) const;

  // Gives the user every privilege on what they have made.
  void adopt(const catalog::Object& object);
  bool has_storage_quota() const;
  void check_storage(const std::string& table_path, std::int64_t more_bytes = 0) const;
  // The same, for bytes that the open transaction has yet to commit.
  void check_drafted(const std::string& table_path, std::int64_t bytes);

  // Rules are bound here, where no setting of the user's can change what they mean.
  duckdb::ClientContext& rule_context(duckdb::ClientContext& session);

 private:
  std::shared_ptr<const catalog::Rights> rights() const;
  std::string hidden_origin(const catalog::Object& table) const;
  void refuse_derived(const catalog::Object& table) const;
  bool is_off_limits(const std::string& real, bool may_not_hold) const;

  const std::shared_ptr<catalog::Estate> estate_;
  const catalog::Account account_;
  mutable std::mutex mutex_;
  std::shared_ptr<const catalog::Rights> rights_;
  std::set<std::string> trusted_paths_;
  mutable std::set<std::tuple<Privilege, catalog::Object, std::string>> writes_;
  mutable std::map<catalog::Object, std::optional<std::vector<std::string>>> policies_written_under_;
  mutable std::set<catalog::Object> reads_;
  std::int64_t drafted_bytes_ = 0;
  std::unique_ptr<duckdb::Connection> rule_connection_;
};

// With its links followed. Throws Invalid unless it is absolute and has no `..`.
std::string real_path(const std::string& path);

}  // namespace tarn::sql
