#include "sql/hive/hive_catalog.h"

#include <arrow/type.h>

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "base/error.h"
#include "base/text.h"
#include "metastore/entries.h"
#include "sql/access/guarded_files.h"
#include "sql/errors.h"
#include "sql/hive/hive_scan.h"
#include "sql/hive/hive_types.h"
#include "sql/lake_transaction.h"
#include "sql/read_only_catalog.h"
#include "sql/remote/remote_scan.h"
#include "sql/scan_function.h"

namespace tarn::sql {
namespace {

using duckdb::CatalogEntry;
using duckdb::ClientContext;

constexpr const char* kPlace = "an attached metastore, which takes only queries";

std::string database_of(const std::string& schema) {
  return schema == DEFAULT_SCHEMA ? table::kDefaultDatabase : lower(schema);
}

// A table as one statement reads it. It has one of the two bindings, unless it is only to be listed.
struct Source {
  Columns columns;
  ScanRules rules;
  std::optional<ScanBinding> hudi;
  std::optional<HiveBinding> plain;
};

std::shared_ptr<table::Table> open_hudi(ClientContext& context, const LakeContext& lake,
                                        const metastore::Table& listed) {
  return lake.directory().open({listed.database, listed.name, hudi_path(context, listed)});
}

Source open_source(ClientContext& context, const std::shared_ptr<LakeContext>& lake, const catalog::Remote& remote,
                   metastore::Table listed) {
  const catalog::Object object = hive_object(remote, listed.database, listed.name);
  const Guard& guard = Guard::of(context);
  Source source;
  if (!is_hudi(listed)) {
    source.columns = source.plain.emplace(lake->directory().env(), remote.address, std::move(listed)).columns;
    source.rules.rows = RowRules::bind(context, object.text(), guard.restriction(object), source.columns);
    return source;
  }
  Properties& options = listed.layout.serde_parameters;
  const auto table = open_hudi(context, *lake, listed);
  ScanBinding& binding = source.hudi.emplace(lake, LakeTransaction::of(context).current(*table));
  const bool merges_not =
      listed.layout.input_format.ends_with(".HoodieParquetInputFormat") && listed.name.ends_with("_ro");
  if (options.contains(metastore::kReadOptimizedKey) ? options[metastore::kReadOptimizedKey] == "true" : merges_not)
    binding.mode = ReadMode::ReadOptimized;
  source.columns = columns_of(context, binding.snapshot->schema->data->fields());
  source.rules = scan_rules(context, {table, object}, *binding.snapshot);
  return source;
}

class HiveTable : public duckdb::TableCatalogEntry {
 public:
  HiveTable(duckdb::SchemaCatalogEntry& owner, duckdb::CreateTableInfo& info, catalog::Object object, Source source)
      : TableCatalogEntry(owner.ParentCatalog(), owner, info), object_(std::move(object)), source_(std::move(source)) {
    if (source_.hudi) source_.hudi->entry = this;
    if (source_.plain) source_.plain->entry = this;
  }

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& data) override {
    called_by_duckdb([&] { Guard::of(context).require_reading(object_); });
    data = source_.hudi ? source_.hudi->Copy() : source_.plain.value().Copy();
    return guard_scan(source_.hudi ? scan_function() : hive_scan_function(), data, source_.rules);
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    return source_.hudi ? meta_columns() : no_column();
  }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { return {}; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override { return {}; }

 private:
  catalog::Object object_;
  Source source_;
};

// For lists of everything, which a metastore that is down must not spoil.
std::vector<std::string> if_reachable(const catalog::Remote& remote,
                                      const std::function<std::vector<std::string>(metastore::Client&)>& list) {
  try {
    metastore::Client client(remote.address);
    return list(client);
  } catch (const Error&) {
    return {};
  }
}

class HiveSchema : public ReadOnlySchema {
 public:
  HiveSchema(duckdb::Catalog& owner, duckdb::CreateSchemaInfo& info, std::shared_ptr<LakeContext> lake,
             catalog::Remote remote)
      : ReadOnlySchema(owner, info, kPlace), lake_(std::move(lake)), remote_(std::move(remote)) {}

  Found LookupEntry(duckdb::CatalogTransaction transaction, const duckdb::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY) return nullptr;
    return called_by_duckdb([&]() -> Found {
      ClientContext& context = transaction.GetContext();
      const catalog::Object object = hive_object(remote_, name, lookup.GetEntryName());
      if (!Guard::of(context).sees(object)) Guard::of(context).require_reading(object);
      auto listed = metastore::Client(remote_.address).find_table(database_of(name), lower(lookup.GetEntryName()));
      return listed ? &keep(context, lower(lookup.GetEntryName()), open_source(context, lake_, remote_, *listed))
                    : nullptr;
    });
  }

  void Scan(ClientContext& context, duckdb::CatalogType wanted,
            const std::function<void(CatalogEntry&)>& visit) override {
    if (wanted != duckdb::CatalogType::TABLE_ENTRY) return;
    std::optional<metastore::Client> client;
    for (const std::string& table : if_reachable(remote_, [&](auto& own) { return own.tables(database_of(name)); })) {
      if (!Guard::of(context).sees(hive_object(remote_, name, table))) continue;
      Source source;
      try {
        if (!client) client.emplace(remote_.address);
        if (auto listed = client->find_table(database_of(name), table))
          source = open_source(context, lake_, remote_, *listed);
      } catch (const Error&) {
        client.reset();  // It is listed without columns, and a query says why.
      }
      visit(keep(context, table, std::move(source)));
    }
  }

  // A misspelt name would otherwise have every table opened.
  duckdb::SimilarCatalogEntry GetSimilarEntry(duckdb::CatalogTransaction /*transaction*/,
                                              const duckdb::EntryLookupInfo& /*lookup*/) override {
    return {};
  }

 private:
  CatalogEntry& keep(ClientContext& context, const std::string& table, Source source) {
    const Columns columns = source.rules.rows ? source.rules.rows->shown : source.columns;
    duckdb::CreateTableInfo info(*this, table);
    for (std::size_t i = 0; i < columns.names.size(); ++i) info.columns.AddColumn({columns.names[i], columns.types[i]});
    const std::string identity =
        fmt::format("hive {} {} {} {} {}", fmt::ptr(this), Guard::of(context).version(), columns.names.size(),
                    fmt::ptr(source.hudi ? source.hudi->snapshot.get() : nullptr), table);
    return LakeTransaction::of(context).keep(
        identity, duckdb::make_uniq<HiveTable>(*this, info, hive_object(remote_, name, table), std::move(source)));
  }

  const std::shared_ptr<LakeContext> lake_;
  const catalog::Remote remote_;
};

class HiveCatalog : public ReadOnlyCatalog {
 public:
  HiveCatalog(duckdb::AttachedDatabase& database, std::shared_ptr<LakeContext> lake, catalog::Remote remote)
      : ReadOnlyCatalog(database, kPlace), lake_(std::move(lake)), remote_(std::move(remote)) {}

  std::string GetCatalogType() override { return kHiveType; }
  std::string GetDBPath() override { return is_guarded(GetDatabase()) ? "" : remote_.address; }

  // Whether the database exists shows when a table is looked for in it.
  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction /*transaction*/,
                                                                const duckdb::EntryLookupInfo& lookup,
                                                                duckdb::OnEntryNotFound /*if_absent*/) override {
    return entry(lookup.GetEntryName());
  }

  void ScanSchemas(ClientContext& context, std::function<void(duckdb::SchemaCatalogEntry&)> visit) override {
    const Guard& guard = Guard::of(context);
    if (!guard.sees({remote_.name})) return;
    const auto seen = [&](metastore::Client& client) {
      std::vector<std::string> databases = client.databases();
      std::erase_if(databases, [&](const std::string& database) {
        const auto is_seen = [&](const std::string& table) {
          return guard.sees(hive_object(remote_, database, table));
        };
        return !guard.is_administrator() && std::ranges::none_of(client.tables(database), is_seen);
      });
      return databases;
    };
    for (const std::string& database : if_reachable(remote_, seen)) visit(entry(database));
  }

 private:
  duckdb::SchemaCatalogEntry& entry(const std::string& schema) {
    const std::scoped_lock lock(mutex_);
    duckdb::CreateSchemaInfo info;
    info.schema = schema;
    return entries_.try_emplace(schema, *this, info, lake_, remote_).first->second;
  }

  const std::shared_ptr<LakeContext> lake_;
  const catalog::Remote remote_;
  std::mutex mutex_;
  std::map<std::string, HiveSchema> entries_;
};

}  // namespace

duckdb::unique_ptr<duckdb::Catalog> hive_catalog(duckdb::AttachedDatabase& database, std::shared_ptr<LakeContext> lake,
                                                 catalog::Remote remote) {
  return duckdb::make_uniq<HiveCatalog>(database, std::move(lake), std::move(remote));
}

bool is_hudi(const metastore::Table& table) {
  return lower(table.parameter(metastore::kProviderKey)).ends_with("hudi") ||
         table.layout.input_format.find(".Hoodie") != std::string::npos;
}

std::string hudi_path(ClientContext& context, const metastore::Table& listed) {
  const Properties& options = listed.layout.serde_parameters;
  // Spark gives a table that Hive cannot read a made-up location.
  std::string path = table::absolute_path(options.contains("path") ? options.at("path") : listed.layout.location);
  Guard::of(context).require_apart({path});
  return path;
}

catalog::Object hive_object(const catalog::Remote& remote, const std::string& schema, const std::string& name) {
  return {remote.name, database_of(schema) + "." + lower(name)};
}

std::optional<Columns> find_hive_columns(ClientContext& context, const LakeContext& lake, const catalog::Remote& remote,
                                         const std::string& schema, const std::string& name) {
  const auto listed = metastore::Client(remote.address).find_table(database_of(schema), lower(name));
  if (!listed) return std::nullopt;
  if (!is_hudi(*listed)) return hive_columns(*listed);
  return columns_of(context, open_hudi(context, lake, *listed)->snapshot()->schema->data->fields());
}

}  // namespace tarn::sql
