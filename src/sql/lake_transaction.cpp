#include "sql/lake_transaction.h"

#include <duckdb/catalog/catalog.hpp>

#include "base/error.h"
#include "sql/lake_context.h"

namespace tarn::sql {
namespace {

class Transactions : public duckdb::TransactionManager {
 public:
  using duckdb::TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(duckdb::ClientContext& context) override {
    auto transaction = std::make_unique<LakeTransaction>(*this, context);
    LakeTransaction& started = *transaction;
    const std::scoped_lock lock(mutex_);
    open_.emplace(&started, std::move(transaction));
    return started;
  }

  duckdb::ErrorData CommitTransaction(duckdb::ClientContext& /*context*/, duckdb::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }

  // Every commit is durable already.
  void Checkpoint(duckdb::ClientContext& /*context*/, bool /*force*/) override {}

 private:
  std::mutex mutex_;
  std::map<duckdb::Transaction*, std::unique_ptr<LakeTransaction>> open_;
};

}  // namespace

LakeTransaction& LakeTransaction::of(duckdb::ClientContext& context) {
  return Get(context, duckdb::Catalog::GetCatalog(context, kCatalogName)).Cast<LakeTransaction>();
}

std::shared_ptr<const timeline::Snapshot> LakeTransaction::pinned(table::Table& table) {
  const std::scoped_lock lock(mutex_);
  auto& snapshot = snapshots_[table.path()];
  if (!snapshot) snapshot = table.pinned_snapshot();
  return snapshot;
}

void LakeTransaction::hold(std::shared_ptr<const void> pin) {
  const std::scoped_lock lock(mutex_);
  pins_.push_back(std::move(pin));
}

Pinned LakeTransaction::current(table::Table& table) {
  if (draft_ && draft_->copy()->path() == table.path()) return {draft_->copy()->env(), draft_->copy()->snapshot()};
  Pinned latest{table.env(), pinned(table)};
  const std::scoped_lock lock(mutex_);
  read_.insert(table.path());
  return latest;
}

bool LakeTransaction::has_read(const table::Table& table) {
  const std::scoped_lock lock(mutex_);
  return read_.contains(table.path());
}

changes::Draft& LakeTransaction::draft_of(const std::shared_ptr<table::Table>& table) {
  if (draft_ && draft_->copy()->path() == table->path()) return *draft_;
  if (draft_ && draft_->has_writes()) {
    fail(ErrorKind::Unsupported, "a transaction writes one table, and this one has written {}",
         storage::file_name(draft_->copy()->path()));
  }
  draft_ = std::make_unique<changes::Draft>(table, pinned(*table));
  return *draft_;
}

duckdb::CatalogEntry& LakeTransaction::keep(const std::string& identity,
                                            duckdb::unique_ptr<duckdb::CatalogEntry> entry) {
  const std::scoped_lock lock(mutex_);
  return *entries_.try_emplace(identity, std::move(entry)).first->second;
}

duckdb::unique_ptr<duckdb::TransactionManager> lake_transaction_manager(duckdb::AttachedDatabase& database) {
  return duckdb::make_uniq<Transactions>(database);
}

}  // namespace tarn::sql
