// What one DuckDB transaction holds of the lake: a snapshot of each table that it has read, their entries, and a draft
// of the table that it writes.
#pragma once

#include <duckdb/catalog/catalog_entry.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/lineage.h"
#include "changes/draft.h"
#include "sql/lake_context.h"
#include "table/table.h"

namespace tarn::sql {

// Thread safe.
class LakeTransaction : public duckdb::Transaction {
 public:
  using duckdb::Transaction::Transaction;

  static LakeTransaction& of(duckdb::ClientContext& context);

  // The table's latest snapshot when the transaction first asked.
  std::shared_ptr<const timeline::Snapshot> pinned(table::Table& table);
  // Keeps a pin on older snapshots until the transaction ends.
  void hold(std::shared_ptr<const void> pin);
  // The pinned snapshot, with the transaction's own writes.
  Pinned current(table::Table& table);
  // Whether a query has asked for that.
  bool has_read(const table::Table& table);

  // Makes a name mean this snapshot, with no access rule.
  void stand_in(const catalog::Object& name, Pinned snapshot) { stand_ins_[name] = std::move(snapshot); }
  std::optional<Pinned> stand_in_for(const catalog::Object& name) const {
    return stand_ins_.contains(name) ? std::optional(stand_ins_.at(name)) : std::nullopt;
  }
  // What the draft's statements did, to be recorded once it has committed.
  std::vector<catalog::Derivation>& derivations() { return derivations_; }

  changes::Draft* draft() { return draft_.get(); }  // Null if there is none.
  // Throws if another table was written.
  changes::Draft& draft_of(const std::shared_ptr<table::Table>& table);

  // DuckDB refers to entries until the transaction ends, and expects the same one for the same `identity`.
  duckdb::CatalogEntry& keep(const std::string& identity, duckdb::unique_ptr<duckdb::CatalogEntry> entry);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const timeline::Snapshot>> snapshots_;
  std::set<std::string> read_;
  std::map<catalog::Object, Pinned> stand_ins_;
  std::vector<catalog::Derivation> derivations_;
  std::map<std::string, duckdb::unique_ptr<duckdb::CatalogEntry>> entries_;
  std::unique_ptr<changes::Draft> draft_;
  std::vector<std::shared_ptr<const void>> pins_;
};

duckdb::unique_ptr<duckdb::TransactionManager> lake_transaction_manager(duckdb::AttachedDatabase& database);

}  // namespace tarn::sql
