#include "sql/session.h"

#include <duckdb.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>

#include "base/error.h"
#include "sql/errors.h"
#include "sql/lake_context.h"
#include "sql/lake_transaction.h"
#include "sql/remote/remotes.h"
#include "sql/statements/statements.h"

namespace tarn::sql {
namespace {

duckdb::Value to_value(const std::optional<Literal>& parameter) {
  if (!parameter) return duckdb::Value();
  if (const auto* flag = std::get_if<bool>(&*parameter)) return duckdb::Value::BOOLEAN(*flag);
  return std::visit([](const auto& value) { return duckdb::Value(value); }, *parameter);
}

}  // namespace

Session::Session(duckdb::DuckDB& database, std::shared_ptr<LakeContext> lake)
    : lake_(std::move(lake)), connection_(std::make_unique<duckdb::Connection>(database)) {
  duckdb::ClientContext& context = *connection_->context;
  context.config.print_progress_bar = false;
  context.config.wait_time = 0;
  context.RunFunctionInTransaction([&] {
    duckdb::ClientData::Get(context).catalog_search_path->Set(
        duckdb::CatalogSearchEntry(kCatalogName, table::kDefaultDatabase), duckdb::CatalogSetPathType::SET_SCHEMA);
  });
}

// DuckDB skips this while an exception unwinds, and would leave a streaming query's tasks running on freed memory.
Session::~Session() {
  try {
    connection_->context->Destroy();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
  }
}

void Session::cancel() {
  is_cancelled_ = true;
  connection_->Interrupt();
}

bool Session::has_uncommitted_writes() {
  if (connection_->IsAutoCommit()) return false;
  const changes::Draft* draft = LakeTransaction::of(*connection_->context).draft();
  return draft != nullptr && draft->has_writes();
}

std::shared_ptr<Rows> Session::run(std::string_view statement, const Parameters& parameters,
                                   const ProgressCallback& progress) {
  return calling_duckdb([&] {
    if (split_statements(statement).size() != 1) fail(ErrorKind::Invalid, "give one statement at a time");
    if (!duckdb::Value::StringIsValid(statement.data(), statement.size()))
      fail(ErrorKind::Invalid, "the statement is not valid UTF-8");
    is_cancelled_ = false;
    // Ends the query of a result that was not read to its end.
    connection_->context->CancelTransaction();
    lake_->remotes->follow(lake_->names->catalog(), *connection_->context->db);
    const auto goes_on = [&](const Progress& state) { return (!progress || progress(state)) && !is_cancelled_; };
    Request request{*this, goes_on, static_cast<bool>(progress)};
    for (const auto& [name, value] : parameters) request.parameters[name] = to_value(value);
    return run_statement(request, statement);
  });
}

}  // namespace tarn::sql
