#include "sql/postgres/pg_catalog.h"

#include <algorithm>
#include <array>
#include <duckdb/catalog/catalog_entry/duck_schema_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_macro_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/catalog/default/default_functions.hpp>
#include <duckdb/catalog/default/default_views.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>

#include "base/text.h"
#include "sql/postgres/definitions.h"

namespace tarn::sql {
namespace {

using Entry = duckdb::unique_ptr<duckdb::CatalogEntry>;

constexpr const char* kSchema = "pg_catalog";

class Views : public duckdb::DefaultViewGenerator {
 public:
  explicit Views(duckdb::SchemaCatalogEntry& owner) : DefaultViewGenerator(owner.catalog, owner) {}

  Entry CreateDefaultEntry(duckdb::ClientContext& /*context*/, const std::string& name) override {
    const auto found = postgres_views().find(lower(name));
    if (found == postgres_views().end()) return nullptr;
    duckdb::CreateViewInfo info(schema, found->first);
    info.query = duckdb::CreateViewInfo::ParseSelect(found->second);
    info.sql = found->second;
    info.temporary = info.internal = true;
    return duckdb::make_uniq<duckdb::ViewCatalogEntry>(catalog, schema, info);
  }

  duckdb::vector<std::string> GetDefaultEntries() override {
    duckdb::vector<std::string> names;
    for (const auto& [name, query] : postgres_views()) names.push_back(name);
    return names;
  }
};

class Macros : public duckdb::DefaultFunctionGenerator {
 public:
  explicit Macros(duckdb::SchemaCatalogEntry& owner) : DefaultFunctionGenerator(owner.catalog, owner) {}

  Entry CreateDefaultEntry(duckdb::ClientContext& context, const std::string& name) override {
    std::vector<duckdb::DefaultMacro> overloads;
    for (const PostgresMacro& macro : postgres_macros()) {
      if (!equals_ignoring_case(macro.name, name)) continue;
      for (int count = macro.least_arguments; count <= macro.most_arguments; ++count) {
        duckdb::DefaultMacro& made =
            overloads.emplace_back(duckdb::DefaultMacro{kSchema, macro.name, {}, {}, macro.body.c_str()});
        std::copy_n(std::array{"arg1", "arg2", "arg3"}.begin(), count, std::begin(made.parameters));
      }
    }
    if (overloads.empty()) return DefaultFunctionGenerator::CreateDefaultEntry(context, name);
    const auto info =
        CreateInternalMacroInfo(duckdb::array_ptr<const duckdb::DefaultMacro>(overloads.data(), overloads.size()));
    return duckdb::make_uniq<duckdb::ScalarMacroCatalogEntry>(catalog, schema, *info);
  }

  duckdb::vector<std::string> GetDefaultEntries() override {
    auto names = DefaultFunctionGenerator::GetDefaultEntries();
    for (const PostgresMacro& macro : postgres_macros()) names.emplace_back(macro.name);
    return names;
  }
};

}  // namespace

void register_pg_catalog(duckdb::DatabaseInstance& database) {
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema =
      duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, kSchema).Cast<duckdb::DuckSchemaEntry>();
  schema.GetCatalogSet(duckdb::CatalogType::VIEW_ENTRY).SetDefaultGenerator(duckdb::make_uniq<Views>(schema));
  schema.GetCatalogSet(duckdb::CatalogType::MACRO_ENTRY).SetDefaultGenerator(duckdb::make_uniq<Macros>(schema));
}

}  // namespace tarn::sql
