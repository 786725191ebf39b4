#include "sql/database_entry.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/view_catalog_entry.hpp>
#include <duckdb/catalog/entry_lookup_info.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/create_view_info.hpp>
#include <duckdb/planner/tableref/bound_at_clause.hpp>
#include <duckdb/storage/table_storage_info.hpp>

#include "sql/catalog.h"
#include "sql/errors.h"
#include "sql/lake_transaction.h"
#include "sql/read_only_catalog.h"
#include "sql/scan_function.h"
#include "sql/statements/file_table.h"
#include "sql/view_query.h"

namespace tarn::sql {
namespace {

using duckdb::CatalogEntry;
using duckdb::CatalogTransaction;
using duckdb::ClientContext;

duckdb::Value to_comment(const std::string& text) { return text.empty() ? duckdb::Value() : duckdb::Value(text); }

class TableEntry : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& database, duckdb::CreateTableInfo& info, ScanBinding binding,
             ScanRules rules = {})
      : TableCatalogEntry(database.ParentCatalog(), database, info),
        binding_(std::move(binding)),
        rules_(std::move(rules)) {
    binding_.entry = this;
  }

  duckdb::TableFunction GetScanFunction(ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& data) override {
    called_by_duckdb([&] {
      if (!LakeTransaction::of(context).stand_in_for({schema.name, name}))
        Guard::of(context).require_reading({schema.name, name});
    });
    data = binding_.Copy();
    return guard_scan(scan_function(), data, rules_);
  }

  duckdb::virtual_column_map_t GetVirtualColumns() const override { return meta_columns(); }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { return {}; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext& /*context*/,
                                                           duckdb::column_t /*column*/) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext& /*context*/) override { return {}; }

 private:
  ScanBinding binding_;
  ScanRules rules_;
};

class DatabaseEntry : public ReadOnlySchema {
 public:
  DatabaseEntry(duckdb::Catalog& owner, duckdb::CreateSchemaInfo& info, std::shared_ptr<LakeContext> lake)
      : ReadOnlySchema(owner, info, "the lake"), lake_(std::move(lake)) {}

  Found LookupEntry(CatalogTransaction transaction, const duckdb::EntryLookupInfo& lookup) override {
    if (lookup.GetCatalogType() != duckdb::CatalogType::TABLE_ENTRY || !table::is_legal_name(lookup.GetEntryName()))
      return nullptr;
    return called_by_duckdb([&] {
      Found found = open(transaction.GetContext(), lookup.GetEntryName(), lookup.GetAtClause().get());
      return found ? found : read_view(transaction.GetContext(), lookup.GetEntryName());
    });
  }

  void Scan(ClientContext& context, duckdb::CatalogType wanted,
            const std::function<void(CatalogEntry&)>& visit) override {
    if (wanted != duckdb::CatalogType::TABLE_ENTRY && wanted != duckdb::CatalogType::VIEW_ENTRY) return;
    const Guard& guard = called_by_duckdb([&]() -> Guard& { return Guard::of(context); });
    for (const auto& view_name : called_by_duckdb([&] { return lake_->names->catalog().view_names(name); })) {
      if (!guard.sees({name, view_name})) continue;
      const auto view = called_by_duckdb([&] { return lake_->names->catalog().find_view(name, view_name); });
      if (view) visit(*called_by_duckdb([&] { return open_view(context, *view); }));
    }
    if (wanted == duckdb::CatalogType::VIEW_ENTRY) return;
    for (const auto& table_name : called_by_duckdb([&] { return lake_->directory().tables(name); })) {
      if (!guard.sees({name, table_name})) continue;
      Found entry;
      try {
        entry = open(context, table_name, nullptr);
      } catch (const Error&) {
        // One unreadable table must not hide the others. It is listed without columns, and a query says why.
        duckdb::CreateTableInfo info(*this, table_name);
        entry = LakeTransaction::of(context).keep(name + "." + table_name,
                                                  duckdb::make_uniq<TableEntry>(*this, info, ScanBinding(lake_, {})));
      }
      if (entry) visit(*entry);
    }
  }

 private:
  Found open(ClientContext& context, const std::string& table_name, const duckdb::BoundAtClause* at) {
    const auto stand_in = at == nullptr ? LakeTransaction::of(context).stand_in_for({name, table_name}) : std::nullopt;
    if (stand_in) return entry_of(context, table_name, ScanBinding(lake_, *stand_in), {});
    const table::TableName resolved = lake_->directory().resolve_in(name, table_name);
    const auto table = resolved.is_attached ? lake_->directory().open(resolved) : lake_->directory().find(resolved);
    if (!table) return nullptr;
    const Guard& guard = Guard::of(context);
    const catalog::Object object(name, resolved.name);
    if (!guard.sees(object)) guard.require_reading(object);
    Pinned pinned = LakeTransaction::of(context).current(*table);
    if (at != nullptr)
      pinned = {table->env(), table->pinned_snapshot(to_as_of(at->GetValue(), *pinned.snapshot->config))};
    ScanBinding binding(lake_, pinned);
    if (at == nullptr) binding.name = object.text();
    return entry_of(context, resolved.name, binding, scan_rules(context, {table, object}, *pinned.snapshot));
  }

  Found entry_of(ClientContext& context, const std::string& table_name, const ScanBinding& binding, ScanRules rules) {
    const auto& snapshot = binding.snapshot;
    const arrow::FieldVector& fields = snapshot->schema->data->fields();
    const Columns columns = rules.rows ? rules.rows->shown : columns_of(context, fields);
    duckdb::CreateTableInfo info(*this, table_name);
    info.comment = to_comment(snapshot->config->get(timeline::key::kComment));
    for (std::size_t i = 0; i < columns.names.size(); ++i) {
      const arrow::Field& field = *fields[rules.rows ? rules.rows->sources[i] : i];
      duckdb::ColumnDefinition column(columns.names[i], columns.types[i]);
      column.SetComment(to_comment(format::avro::comment_of(field)));
      info.columns.AddColumn(std::move(column));
      if (!field.nullable() && !(rules.rows && rules.rows->is_masked(i)))
        info.constraints.push_back(duckdb::make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
    }
    return LakeTransaction::of(context).keep(
        fmt::format("{} {} {}.{}", fmt::ptr(snapshot.get()), Guard::of(context).version(), name, table_name),
        duckdb::make_uniq<TableEntry>(*this, info, binding, std::move(rules)));
  }

  // A view reads its tables with the rights of whoever queries it.
  Found read_view(ClientContext& context, const std::string& view_name) {
    const auto view = lake_->names->catalog().find_view(name, view_name);
    if (!view) return nullptr;
    Guard& guard = Guard::of(context);
    guard.require_reading({name, view_name});
    if (is_file_table(*view)) guard.trust_path(file_table_location(*view));
    return open_view(context, *view);
  }

  Found open_view(ClientContext& context, const catalog::View& view) {
    duckdb::CreateViewInfo info(*this, view.name);
    info.query = view_query(*lake_->names, view);
    info.aliases.assign(view.columns.begin(), view.columns.end());
    info.comment = to_comment(view.comment);
    info.sql = view.query;
    return LakeTransaction::of(context).keep(fmt::format("view {}.{}", name, view.name),
                                             duckdb::make_uniq<duckdb::ViewCatalogEntry>(ParentCatalog(), *this, info));
  }

  std::shared_ptr<LakeContext> lake_;
};

}  // namespace

duckdb::unique_ptr<duckdb::SchemaCatalogEntry> database_entry(duckdb::Catalog& catalog,
                                                              std::shared_ptr<LakeContext> lake,
                                                              const std::string& name) {
  duckdb::CreateSchemaInfo info;
  info.schema = name;
  return duckdb::make_uniq<DatabaseEntry>(catalog, info, std::move(lake));
}

}  // namespace tarn::sql
