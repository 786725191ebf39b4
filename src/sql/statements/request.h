// One statement as it runs: its session, its parameters, and the ways to DuckDB and to the lake's names.
#pragma once

#include <duckdb.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/lineage.h"
#include "catalog/names.h"
#include "sql/access/guard.h"
#include "sql/rows.h"
#include "sql/session.h"
#include "sql/statements/parser.h"

namespace tarn::sql {

// Null where the statement is DuckDB's own to run.
using Reply = std::shared_ptr<Rows>;
using Bindings = duckdb::case_insensitive_map_t<duckdb::Value>;

struct Request {
  duckdb::ClientContext& context() const { return *session.connection().context; }
  catalog::Names& names() const;

  Guard& guard() const { return session.guard(); }
  catalog::Author author() const { return {guard().account().user, guard().account().user_id}; }
  std::int64_t now_ms() const { return names().directory().env()->clock->now_ms(); }
  bool in_transaction() const { return !context().transaction.IsAutoCommit(); }
  // For a statement that would take effect whatever became of the transaction.
  void refuse_in_transaction() const;

  // Nothing for a temporary table or one in another of DuckDB's catalogs. A name that is new shadows none.
  std::optional<table::TableName> resolve(const TableReference& table, bool is_new = false) const;
  // Throws Denied unless the user has the privilege, and sees all of the table.
  void authorize(const table::TableName& name, Privilege privilege) const;
  // These throw NotFound.
  std::shared_ptr<table::Table> open(const table::TableName& name, Privilege privilege) const;
  std::shared_ptr<table::Table> open_authorized(const table::TableName& name) const;

  // `sql` is in Spark's or DuckDB's spelling. DuckDB expands a few statements, such as PIVOT, into several.
  duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>> parse(std::string_view sql) const;
  // A query's rows stream.
  Reply run(duckdb::unique_ptr<duckdb::SQLStatement> statement) const;
  Reply run(std::string_view sql) const;
  // For a statement that has written `target`. In a transaction, it waits for the commit.
  void record_lineage(const table::TableName& target, catalog::Derivation derivation,
                      std::vector<std::string>& notices) const;
  Reply text_rows(const std::vector<std::string>& columns, const TextRows& rows) const;
  Reply value_rows(const std::vector<std::string>& columns, const duckdb::vector<duckdb::LogicalType>& types,
                   std::size_t count,
                   const std::function<duckdb::Value(std::size_t row, std::size_t column)>& value) const;

  Session& session;
  ProgressCallback progress;  // Never empty. It also cancels after Session::cancel().
  bool reports_progress = false;
  Bindings parameters;
};

inline Reply done(std::vector<std::string> notices = {}) { return std::make_shared<Rows>(std::move(notices)); }

}  // namespace tarn::sql
