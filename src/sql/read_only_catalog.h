// A catalog and a schema that refuse the changes which reach DuckDB. tarn runs those that it supports itself.
#pragma once

#include <fmt/format.h>

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/storage/database_size.hpp>

#include "sql/errors.h"

namespace tarn::sql {

[[noreturn]] inline void refuse_change(const char* statement, const char* place) {
  throw_to_duckdb(Error(ErrorKind::Unsupported, fmt::format("{} is not supported on {}", statement, place)));
}

class ReadOnlyCatalog : public duckdb::Catalog {
 public:
  using ClientContext = duckdb::ClientContext;
  using PhysicalOperator = duckdb::PhysicalOperator;
  using PhysicalPlanGenerator = duckdb::PhysicalPlanGenerator;

  ReadOnlyCatalog(duckdb::AttachedDatabase& database, const char* place) : Catalog(database), place_(place) {}

  void Initialize(bool /*load_builtin*/) override {}
  bool InMemory() override { return false; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext& /*context*/) override { return {}; }

  duckdb::optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction /*transaction*/,
                                                          duckdb::CreateSchemaInfo& /*info*/) override {
    refuse_change("CREATE SCHEMA", place_);
  }
  PhysicalOperator& PlanCreateTableAs(ClientContext& /*context*/, PhysicalPlanGenerator& /*planner*/,
                                      duckdb::LogicalCreateTable& /*op*/, PhysicalOperator& /*plan*/) override {
    refuse_change("CREATE TABLE", place_);
  }
  PhysicalOperator& PlanInsert(ClientContext& /*context*/, PhysicalPlanGenerator& /*planner*/,
                               duckdb::LogicalInsert& /*op*/,
                               duckdb::optional_ptr<PhysicalOperator> /*plan*/) override {
    refuse_change("COPY ... FROM (use `tarn load`, or INSERT from read_csv or read_parquet)", place_);
  }
  PhysicalOperator& PlanDelete(ClientContext& /*context*/, PhysicalPlanGenerator& /*planner*/,
                               duckdb::LogicalDelete& /*op*/, PhysicalOperator& /*plan*/) override {
    refuse_change("DELETE", place_);
  }
  PhysicalOperator& PlanUpdate(ClientContext& /*context*/, PhysicalPlanGenerator& /*planner*/,
                               duckdb::LogicalUpdate& /*op*/, PhysicalOperator& /*plan*/) override {
    refuse_change("UPDATE", place_);
  }
  PhysicalOperator& PlanMergeInto(ClientContext& /*context*/, PhysicalPlanGenerator& /*planner*/,
                                  duckdb::LogicalMergeInto& /*op*/, PhysicalOperator& /*plan*/) override {
    refuse_change("MERGE", place_);
  }

  duckdb::unique_ptr<duckdb::LogicalOperator> BindCreateIndex(
      duckdb::Binder& /*binder*/, duckdb::CreateStatement& /*statement*/, duckdb::TableCatalogEntry& /*table*/,
      duckdb::unique_ptr<duckdb::LogicalOperator> /*plan*/) override {
    refuse_change("CREATE INDEX (a table's key is always indexed)", place_);
  }

 private:
  void DropSchema(ClientContext& /*context*/, duckdb::DropInfo& /*info*/) override {
    refuse_change("DROP SCHEMA", place_);
  }

  const char* place_;
};

class ReadOnlySchema : public duckdb::SchemaCatalogEntry {
 public:
  using CatalogTransaction = duckdb::CatalogTransaction;
  using ClientContext = duckdb::ClientContext;
  using Found = duckdb::optional_ptr<CatalogEntry>;
  using SchemaCatalogEntry::Scan;

  ReadOnlySchema(duckdb::Catalog& owner, duckdb::CreateSchemaInfo& info, const char* place)
      : SchemaCatalogEntry(owner, info), place_(place) {}

  // DuckDB calls this one only for its own checkpoints.
  void Scan(duckdb::CatalogType /*wanted*/, const std::function<void(CatalogEntry&)>& /*visit*/) override {}

  Found CreateTable(CatalogTransaction /*t*/, duckdb::BoundCreateTableInfo& /*info*/) override {
    refuse_change("CREATE TABLE", place_);
  }
  Found CreateView(CatalogTransaction /*t*/, duckdb::CreateViewInfo& /*info*/) override {
    refuse_change("CREATE VIEW", place_);
  }
  Found CreateIndex(CatalogTransaction /*t*/, duckdb::CreateIndexInfo& /*info*/,
                    duckdb::TableCatalogEntry& /*table*/) override {
    refuse_change("CREATE INDEX", place_);
  }
  Found CreateFunction(CatalogTransaction /*t*/, duckdb::CreateFunctionInfo& /*info*/) override {
    refuse_change("CREATE MACRO", place_);
  }
  Found CreateSequence(CatalogTransaction /*t*/, duckdb::CreateSequenceInfo& /*info*/) override {
    refuse_change("CREATE SEQUENCE", place_);
  }
  Found CreateTableFunction(CatalogTransaction /*t*/, duckdb::CreateTableFunctionInfo& /*info*/) override {
    refuse_change("CREATE FUNCTION", place_);
  }
  Found CreateCopyFunction(CatalogTransaction /*t*/, duckdb::CreateCopyFunctionInfo& /*info*/) override {
    refuse_change("CREATE FUNCTION", place_);
  }
  Found CreatePragmaFunction(CatalogTransaction /*t*/, duckdb::CreatePragmaFunctionInfo& /*info*/) override {
    refuse_change("CREATE FUNCTION", place_);
  }
  Found CreateCollation(CatalogTransaction /*t*/, duckdb::CreateCollationInfo& /*info*/) override {
    refuse_change("CREATE COLLATION", place_);
  }
  Found CreateType(CatalogTransaction /*t*/, duckdb::CreateTypeInfo& /*info*/) override {
    refuse_change("CREATE TYPE", place_);
  }
  void DropEntry(ClientContext& /*context*/, duckdb::DropInfo& /*info*/) override { refuse_change("DROP", place_); }
  void Alter(CatalogTransaction /*t*/, duckdb::AlterInfo& /*info*/) override {
    refuse_change("This ALTER TABLE", place_);
  }

 private:
  const char* place_;
};

}  // namespace tarn::sql
