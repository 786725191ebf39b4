#include "sql/statements/request.h"

#include <chrono>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>

#include "base/error.h"
#include "base/text.h"
#include "sql/access/allowed.h"
#include "sql/access/redaction.h"
#include "sql/catalog.h"
#include "sql/dialect.h"
#include "sql/errors.h"
#include "sql/lake_context.h"
#include "sql/lake_transaction.h"

namespace tarn::sql {
namespace {

// Runs the query until its first rows are ready, reporting as it goes.
void run_until_ready(duckdb::Connection& connection, duckdb::PendingQueryResult& pending,
                     const ProgressCallback& progress) {
  using Clock = std::chrono::steady_clock;
  using State = duckdb::PendingExecutionResult;
  auto next_report = Clock::now();
  for (State state = pending.ExecuteTask(); !duckdb::PendingQueryResult::IsResultReady(state);
       state = pending.ExecuteTask()) {
    if (state == State::BLOCKED || state == State::NO_TASKS_AVAILABLE) pending.WaitForTask();
    if (Clock::now() < next_report) continue;
    next_report = Clock::now() + std::chrono::milliseconds(50);
    if (!progress({.stage = "querying", .fraction = connection.GetQueryProgress() / 100})) connection.Interrupt();
  }
}

bool is_lake(const std::string& catalog) {
  return equals_ignoring_case(catalog, kCatalogName) || equals_ignoring_case(catalog, "spark_catalog");
}

bool is_duckdbs(duckdb::ClientContext& context, const TableReference& table, bool is_new) {
  if (!table.catalog.empty()) return !is_lake(table.catalog);
  if (!table.database.empty()) {
    return !is_lake(table.database) && duckdb::DatabaseManager::Get(context).GetDatabase(context, table.database);
  }
  const duckdb::EntryLookupInfo lookup(duckdb::CatalogType::TABLE_ENTRY, table.name);
  return !is_lake(duckdb::DatabaseManager::GetDefaultDatabase(context)) ||
         (!is_new && duckdb::Catalog::GetCatalog(context, TEMP_CATALOG)
                         .GetEntry(context, DEFAULT_SCHEMA, lookup, duckdb::OnEntryNotFound::RETURN_NULL));
}

}  // namespace

catalog::Names& Request::names() const { return *session.lake().names; }

void Request::refuse_in_transaction() const {
  if (in_transaction() && !session.step_out_of_transaction())
    fail(ErrorKind::Invalid, "this statement cannot be in a transaction; COMMIT or ROLLBACK first");
}

std::optional<table::TableName> Request::resolve(const TableReference& table, bool is_new) const {
  const bool is_path = table.name.find('/') != std::string::npos;
  bool is_other = false;
  context().RunFunctionInTransaction([&] { is_other = !is_path && is_duckdbs(context(), table, is_new); });
  if (is_other) return std::nullopt;
  if (is_path) return names().directory().resolve(table.name);
  const bool has_database = !table.database.empty() && !is_lake(table.database);
  return names().directory().resolve_in(has_database ? table.database : current_database(context()), table.name);
}

void Request::authorize(const table::TableName& name, Privilege privilege) const {
  if (const auto object = guard().identify(name, privilege)) guard().require_whole(privilege, *object);
}

std::shared_ptr<table::Table> Request::open(const table::TableName& name, Privilege privilege) const {
  authorize(name, privilege);
  return open_authorized(name);
}

std::shared_ptr<table::Table> Request::open_authorized(const table::TableName& name) const {
  if (!names().has_table(name) && names().is_taken(name))
    fail(ErrorKind::Invalid, "{} is a view, not a table", name.name);
  return names().directory().open(name);
}

duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>> Request::parse(std::string_view sql) const {
  auto statements = session.connection().ExtractStatements(to_duckdb_dialect(sql));
  if (statements.empty()) fail(ErrorKind::Invalid, "the statement is empty");
  return statements;
}

Reply Request::run(duckdb::unique_ptr<duckdb::SQLStatement> statement) const {
  if (!guard().is_owner()) confine(*statement);
  duckdb::case_insensitive_map_t<duckdb::BoundParameterData> values;
  for (const auto& [name, value] : parameters) {
    if (statement->named_param_map.contains(name)) values.emplace(name, duckdb::BoundParameterData(value));
  }
  duckdb::Connection& connection = session.connection();
  context().config.enable_progress_bar = reports_progress;
  const bool streams = statement->type == duckdb::StatementType::SELECT_STATEMENT;
  const auto pending = connection.PendingQuery(std::move(statement), values, streams);
  if (!pending->HasError()) run_until_ready(connection, *pending, progress);
  if (pending->HasError()) throw from_duckdb(pending->GetErrorObject());
  auto result = pending->Execute();
  if (result->HasError()) throw from_duckdb(result->GetErrorObject());

  if (result->properties.return_type == duckdb::StatementReturnType::QUERY_RESULT) {
    return std::make_shared<Rows>(session.shared_from_this(), std::move(result));
  }
  const auto count =
      result->properties.return_type == duckdb::StatementReturnType::CHANGED_ROWS ? result->Fetch() : nullptr;
  if (!count) return done();
  const auto changed = count->GetValue(0, 0).GetValue<std::int64_t>();
  return std::make_shared<Rows>(fmt::format("{} rows", changed), changed);
}

Reply Request::run(std::string_view sql) const {
  Reply reply;
  for (auto& statement : parse(sql)) {
    Reply latest = run(std::move(statement));
    if (!reply || !latest->is_silent()) reply = std::move(latest);
  }
  return reply;
}

void Request::record_lineage(const table::TableName& target, catalog::Derivation derivation,
                             std::vector<std::string>& notices) const {
  if (!names().is_named(target)) return;
  derivation.target = catalog::Object(target.database, target.name).text();
  derivation.job = session.settings().step;
  // Statements that read nothing hold their rows in their text.
  derivation.sql = derivation.edges.empty() ? "" : without_secrets(derivation.sql);
  if (!in_transaction()) return catalog::record_lineage(names(), std::move(derivation), notices);
  LakeTransaction::of(context()).derivations().push_back(std::move(derivation));
}

Reply Request::text_rows(const std::vector<std::string>& columns, const TextRows& rows) const {
  const duckdb::vector<duckdb::LogicalType> types(columns.size(), duckdb::LogicalType::VARCHAR);
  return value_rows(columns, types, rows.size(), [&](std::size_t row, std::size_t column) {
    const auto& cell = rows[row].at(column);
    return cell ? duckdb::Value(*cell) : duckdb::Value();
  });
}

Reply Request::value_rows(const std::vector<std::string>& columns, const duckdb::vector<duckdb::LogicalType>& types,
                          std::size_t count,
                          const std::function<duckdb::Value(std::size_t row, std::size_t column)>& value) const {
  auto collection = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), types);
  duckdb::DataChunk chunk;
  chunk.Initialize(context(), types);
  for (std::size_t row = 0; row < count; ++row) {
    chunk.Reset();
    chunk.SetCardinality(1);
    for (std::size_t i = 0; i < columns.size(); ++i) chunk.SetValue(i, 0, value(row, i));
    collection->Append(chunk);
  }
  return std::make_shared<Rows>(session.shared_from_this(),
                                std::make_unique<duckdb::MaterializedQueryResult>(
                                    duckdb::StatementType::SELECT_STATEMENT, duckdb::StatementProperties(),
                                    duckdb::vector<std::string>(columns.begin(), columns.end()), std::move(collection),
                                    context().GetClientProperties()));
}

}  // namespace tarn::sql
