#include "sql/catalog.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/main/client_data.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/database_entry.h"
#include "sql/errors.h"
#include "sql/lake_transaction.h"
#include "sql/read_only_catalog.h"

namespace tarn::sql {
namespace {

using duckdb::ClientContext;
using duckdb::SchemaCatalogEntry;

struct StorageInfo : duckdb::StorageExtensionInfo {
  std::shared_ptr<LakeContext> lake;
};

// It reports no catalog version, so that a prepared statement binds again and sees each new commit.
class LakeCatalog : public ReadOnlyCatalog {
 public:
  LakeCatalog(duckdb::AttachedDatabase& database, std::shared_ptr<LakeContext> lake)
      : ReadOnlyCatalog(database, "the lake"), lake_(std::move(lake)) {}

  std::string GetCatalogType() override { return kCatalogName; }
  std::string GetDefaultSchema() const override { return table::kDefaultDatabase; }
  std::string GetDBPath() override { return lake_->directory().path(); }
  bool SupportsTimeTravel() const override { return true; }

  duckdb::optional_ptr<SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction /*transaction*/,
                                                        const duckdb::EntryLookupInfo& lookup,
                                                        duckdb::OnEntryNotFound if_absent) override {
    const std::string& wanted = lookup.GetEntryName();
    if (equals_ignoring_case(wanted, table::kDefaultDatabase)) return entry(table::kDefaultDatabase);
    for (const auto& database : databases()) {
      if (equals_ignoring_case(database, wanted)) return entry(database);
    }
    if (if_absent == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
    throw duckdb::CatalogException("there is no database %s in %s", wanted, GetDBPath());
  }

  void ScanSchemas(ClientContext& context, std::function<void(SchemaCatalogEntry&)> visit) override {
    for (const auto& database : databases()) {
      if (called_by_duckdb([&] { return Guard::of(context).sees_database(database); })) visit(entry(database));
    }
  }

 private:
  std::vector<std::string> databases() const {
    return called_by_duckdb([&] { return lake_->directory().databases(); });
  }

  SchemaCatalogEntry& entry(const std::string& database) {
    const std::scoped_lock lock(mutex_);
    auto& known = entries_[database];
    if (!known) known = database_entry(*this, lake_, database);
    return *known;
  }

  std::shared_ptr<LakeContext> lake_;
  std::mutex mutex_;
  std::map<std::string, duckdb::unique_ptr<SchemaCatalogEntry>> entries_;
};

}  // namespace

duckdb::shared_ptr<duckdb::StorageExtension> lake_storage_extension(std::shared_ptr<LakeContext> lake) {
  auto info = duckdb::make_shared_ptr<StorageInfo>();
  info->lake = std::move(lake);
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->storage_info = info;
  extension->attach = [](duckdb::optional_ptr<duckdb::StorageExtensionInfo> given, ClientContext&,
                         duckdb::AttachedDatabase& database, const std::string&, duckdb::AttachInfo&,
                         duckdb::AttachOptions&) -> duckdb::unique_ptr<duckdb::Catalog> {
    return duckdb::make_uniq<LakeCatalog>(database, static_cast<StorageInfo&>(*given).lake);
  };
  extension->create_transaction_manager = [](duckdb::optional_ptr<duckdb::StorageExtensionInfo>,
                                             duckdb::AttachedDatabase& database,
                                             duckdb::Catalog&) { return lake_transaction_manager(database); };
  return extension;
}

std::string current_database(ClientContext& context) {
  const auto& entry = duckdb::ClientData::Get(context).catalog_search_path->GetDefault();
  return entry.catalog == kCatalogName ? entry.schema : table::kDefaultDatabase;
}

}  // namespace tarn::sql
