#include "sql/remote/remote_catalog.h"

#include <arrow/type.h>

#include <algorithm>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/access/guarded_files.h"
#include "sql/access/guarded_scan.h"
#include "sql/errors.h"
#include "sql/hive/hive_catalog.h"
#include "sql/lake_transaction.h"
#include "sql/read_only_catalog.h"
#include "sql/remote/remote_scan.h"

namespace tarn::sql {
namespace {

using connectors::Database;
using connectors::Shape;
using connectors::TablePath;
using duckdb::CatalogEntry;
using duckdb::ClientContext;

constexpr const char* kPlace = "an attached database, which takes only queries and INSERT";

struct StorageInfo : duckdb::StorageExtensionInfo {
  std::shared_ptr<LakeContext> lake;
};

catalog::Object object_of(const Remote& remote, const TablePath& table) { return {remote.stored().name, table.text()}; }

class RemoteTable : public duckdb::TableCatalogEntry {
 public:
  RemoteTable(duckdb::SchemaCatalogEntry& owner, duckdb::CreateTableInfo& info, std::shared_ptr<Remote> remote,
              Shape shape, ScanRules rules)
      : TableCatalogEntry(owner.ParentCatalog(), owner, info),
        binding_(std::move(remote), std::move(shape), *this),
        rules_(std::move(rules)) {}

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& data) override {
    called_by_duckdb([&] { Guard::of(context).require_reading(object_of(*binding_.remote, binding_.shape.table)); });
    data = binding_.Copy();
    return guard_scan(remote_scan_function(), data, rules_);
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override { return no_column(); }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { return {}; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override { return {}; }

 private:
  RemoteBinding binding_;
  ScanRules rules_;
};

// For lists of everything, which one source that is down must not spoil.
std::vector<TablePath> tables_if_reachable(Remote& remote) {
  std::vector<TablePath> tables;
  try {
    remote.with_connection([&](Database& database) {
      tables = database.tables();
      // MySQL's other schemas are other databases.
      const std::string home = remote.dialect() == connectors::Dialect::Mysql ? database.default_schema() : "";
      std::erase_if(tables, [&](const TablePath& table) { return !home.empty() && table.schema != home; });
    });
  } catch (const Error&) {
    tables.clear();
  }
  return tables;
}

class RemoteSchema : public ReadOnlySchema {
 public:
  RemoteSchema(duckdb::Catalog& owner, duckdb::CreateSchemaInfo& info, std::shared_ptr<Remote> remote)
      : ReadOnlySchema(owner, info, kPlace), remote_(std::move(remote)) {}

  Found LookupEntry(duckdb::CatalogTransaction transaction, const duckdb::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY) return nullptr;
    return called_by_duckdb([&]() -> Found {
      const Guard& guard = Guard::of(transaction.GetContext());
      const catalog::Object database(remote_->stored().name);
      if (!guard.sees(database)) guard.require_reading(database);
      auto shape = find_remote_table(*remote_, {name, lookup.GetEntryName()});
      return shape ? &open(transaction.GetContext(), std::move(*shape)) : nullptr;
    });
  }

  void Scan(ClientContext& context, duckdb::CatalogType wanted,
            const std::function<void(CatalogEntry&)>& visit) override {
    if (wanted != duckdb::CatalogType::TABLE_ENTRY) return;
    for (const TablePath& table : tables_if_reachable(*remote_)) {
      if ((table.schema.empty() ? DEFAULT_SCHEMA : table.schema) != name) continue;
      if (!Guard::of(context).sees(object_of(*remote_, table))) continue;
      Shape shape{table};
      try {
        remote_->with_connection([&](Database& database) { shape = database.describe(table); });
      } catch (const Error&) {
        shape.columns.clear();  // A query says why.
      }
      visit(called_by_duckdb([&]() -> CatalogEntry& { return open(context, std::move(shape)); }));
    }
  }

  // A misspelt name would otherwise have every table of every source described.
  duckdb::SimilarCatalogEntry GetSimilarEntry(duckdb::CatalogTransaction /*transaction*/,
                                              const duckdb::EntryLookupInfo& /*lookup*/) override {
    return {};
  }

 private:
  CatalogEntry& open(ClientContext& context, Shape shape) {
    const Guard& guard = Guard::of(context);
    const catalog::Object object = object_of(*remote_, shape.table);
    if (!guard.sees(object)) guard.require_reading(object);
    Columns columns = columns_of(context, fields_of(shape));
    ScanRules rules;
    if (!columns.names.empty()) rules.rows = RowRules::bind(context, object.text(), guard.restriction(object), columns);
    if (rules.rows) columns = rules.rows->shown;
    duckdb::CreateTableInfo info(*this, shape.table.name);
    for (std::size_t i = 0; i < columns.names.size(); ++i) info.columns.AddColumn({columns.names[i], columns.types[i]});
    const std::string identity =
        fmt::format("remote {} {} {} {}", fmt::ptr(this), guard.version(), columns.names.size(), shape.table.text());
    return LakeTransaction::of(context).keep(
        identity, duckdb::make_uniq<RemoteTable>(*this, info, remote_, std::move(shape), std::move(rules)));
  }

  std::shared_ptr<Remote> remote_;
};

class RemoteCatalog : public ReadOnlyCatalog {
 public:
  RemoteCatalog(duckdb::AttachedDatabase& database, std::shared_ptr<Remote> remote)
      : ReadOnlyCatalog(database, kPlace), remote_(std::move(remote)) {}

  std::string GetCatalogType() override { return remote_->stored().type; }
  std::string GetDBPath() override { return is_guarded(GetDatabase()) ? "" : remote_->stored().address; }

  // Whether the schema exists shows when a table is looked for in it.
  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction /*transaction*/,
                                                                const duckdb::EntryLookupInfo& lookup,
                                                                duckdb::OnEntryNotFound /*if_absent*/) override {
    return entry(lookup.GetEntryName());
  }

  void ScanSchemas(ClientContext& context, std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    const Guard& guard = Guard::of(context);
    if (!guard.sees({remote_->stored().name})) return;
    std::set<std::string> names;
    for (const TablePath& table : tables_if_reachable(*remote_)) {
      if (guard.sees(object_of(*remote_, table))) names.insert(table.schema.empty() ? DEFAULT_SCHEMA : table.schema);
    }
    for (const std::string& schema : names) visit(entry(schema));
  }

 private:
  duckdb::SchemaCatalogEntry& entry(const std::string& schema) {
    const std::scoped_lock lock(mutex_);
    duckdb::CreateSchemaInfo info;
    info.schema = schema;
    return entries_.try_emplace(schema, *this, info, remote_).first->second;
  }

  std::shared_ptr<Remote> remote_;
  std::mutex mutex_;
  std::map<std::string, RemoteSchema> entries_;
};

}  // namespace

std::optional<Shape> find_remote_table(Remote& remote, const TablePath& wanted) {
  std::optional<Shape> shape;
  std::vector<TablePath> found;
  remote.with_connection([&](Database& database) {
    const std::string schema = wanted.schema == DEFAULT_SCHEMA ? database.default_schema() : wanted.schema;
    found = database.tables();
    std::erase_if(found, [&](const TablePath& table) {
      return !equals_ignoring_case(table.name, wanted.name) ||
             (!schema.empty() && !equals_ignoring_case(table.schema, schema));
    });
    if (const TablePath exact{schema, wanted.name}; std::ranges::count(found, exact) > 0) found = {exact};
    if (found.size() == 1) shape = database.describe(found[0]);
  });
  if (found.size() > 1)
    fail(ErrorKind::Invalid, "{} could be {} or {}; name it exactly", wanted.name, found[0].text(), found[1].text());
  return shape;
}

duckdb::shared_ptr<duckdb::StorageExtension> remote_storage_extension(std::shared_ptr<LakeContext> lake) {
  auto info = duckdb::make_shared_ptr<StorageInfo>();
  info->lake = std::move(lake);
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->storage_info = info;
  extension->attach = [](duckdb::optional_ptr<duckdb::StorageExtensionInfo> given, ClientContext&,
                         duckdb::AttachedDatabase& database, const std::string& name, duckdb::AttachInfo&,
                         duckdb::AttachOptions&) -> duckdb::unique_ptr<duckdb::Catalog> {
    const auto& owner = static_cast<StorageInfo&>(*given).lake;
    auto remote = owner->remotes->find(name);
    if (!remote) throw duckdb::CatalogException("the lake's catalog has no database %s", name);
    if (remote->stored().type == kHiveType) return hive_catalog(database, owner, remote->stored());
    return duckdb::make_uniq<RemoteCatalog>(database, std::move(remote));
  };
  extension->create_transaction_manager = [](duckdb::optional_ptr<duckdb::StorageExtensionInfo>,
                                             duckdb::AttachedDatabase& database,
                                             duckdb::Catalog&) { return lake_transaction_manager(database); };
  return extension;
}

}  // namespace tarn::sql
