#include "sql/session.h"

#include <algorithm>
#include <duckdb.hpp>
#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/transaction/duck_transaction.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/error.h"
#include "sql/access/guard.h"
#include "sql/access/redaction.h"
#include "sql/errors.h"
#include "sql/input_function.h"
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

void use_default_database(duckdb::ClientContext& context) {
  context.RunFunctionInTransaction([&] {
    duckdb::ClientData::Get(context).catalog_search_path->Set(
        duckdb::CatalogSearchEntry(kCatalogName, table::kDefaultDatabase), duckdb::CatalogSetPathType::SET_SCHEMA);
  });
}

}  // namespace

Session::Session(duckdb::DuckDB& database, std::shared_ptr<LakeContext> lake, std::optional<Visitor> visitor)
    : lake_(std::move(lake)),
      visitor_(std::move(visitor)),
      connection_(std::make_unique<duckdb::Connection>(database)) {
  duckdb::ClientContext& context = *connection_->context;
  if (visitor_) Guard::install(context, duckdb::make_shared_ptr<Guard>(lake_->estate, visitor_->account));
  context.config.print_progress_bar = false;
  context.config.wait_time = 0;
  use_default_database(context);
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

Guard& Session::guard() { return Guard::of(*connection_->context); }

void Session::start_in(const std::string& database, const std::string& zone) {
  const std::string home = lake_->names->find_database(database).value_or(table::kDefaultDatabase);
  // Another session's SET can reach this one.
  constexpr const char* kDefaults =
      "SET SESSION integer_division = false; SET SESSION default_order = 'ASC'; "
      "SET SESSION default_null_order = 'NULLS_LAST'; SET SESSION default_collation = ''";
  const auto result = connection_->Query(fmt::format("USE {}.{}; SET SESSION TimeZone = {}; {}", kCatalogName,
                                                     quote_name(home), quote_string(zone), kDefaults));
  for (duckdb::QueryResult* each = result.get(); each != nullptr; each = each->next.get()) {
    if (each->HasError()) throw from_duckdb(each->GetErrorObject());
  }
}

std::string Session::time_zone() { return connection_->context->GetClientProperties().time_zone; }

bool Session::is_in_transaction() { return !connection_->IsAutoCommit(); }

void Session::begin(bool is_read_only) {
  calling_duckdb([&] {
    duckdb::TransactionContext& transaction = connection_->context->transaction;
    connection_->context->CancelTransaction();
    transaction.SetAutoCommit(false);
    if (is_read_only) transaction.SetReadOnly();
  });
}

void Session::roll_back() {
  connection_->context->CancelTransaction();
  if (is_in_transaction()) connection_->context->transaction.Rollback(nullptr);
}

void Session::commit_temporary_changes() {
  connection_->context->CancelTransaction();
  if (is_in_transaction()) calling_duckdb([&] { connection_->context->transaction.Commit(); });
}

bool Session::has_temporary_changes() {
  if (!is_in_transaction()) return false;
  duckdb::ClientContext& context = *connection_->context;
  auto own = context.ActiveTransaction().TryGetTransaction(*duckdb::ClientData::Get(context).temporary_objects);
  return own && own->Cast<duckdb::DuckTransaction>().ChangesMade();
}

void Session::discard() {
  duckdb::ClientContext& context = *connection_->context;
  context.CancelTransaction();
  std::string script = "RESET SESSION TimeZone";
  context.RunFunctionInTransaction([&] {
    auto& temporary = duckdb::Catalog::GetSchema(context, TEMP_CATALOG, DEFAULT_SCHEMA);
    temporary.Scan(duckdb::CatalogType::TABLE_ENTRY, [&](duckdb::CatalogEntry& entry) {
      const char* kind = entry.type == duckdb::CatalogType::VIEW_ENTRY ? "VIEW" : "TABLE";
      if (!entry.internal) script += fmt::format("; DROP {} temp.main.{}", kind, quote_name(entry.name));
    });
  });
  if (const auto result = connection_->Query(script); result->HasError()) throw from_duckdb(result->GetErrorObject());
  context.config.user_variables.clear();
  duckdb::ClientData::Get(context).prepared_statements.clear();
  settings_ = {.steps_out_of_transactions = settings_.steps_out_of_transactions};
  use_default_database(context);
}

void Session::set_input(std::optional<Input> input) { sql::set_input(*connection_->context, std::move(input)); }

bool Session::step_out_of_transaction() {
  duckdb::ClientContext& context = *connection_->context;
  const bool has_begun = context.transaction.HasActiveTransaction();
  if (has_begun && context.ActiveTransaction().IsReadOnly()) fail(ErrorKind::Denied, "the transaction is read-only");
  if (!settings_.steps_out_of_transactions || has_uncommitted_writes()) return false;
  context.transaction.Commit();
  return has_stepped_out_ = true;
}

void Session::prepare_for(std::string_view statement) {
  if (split_statements(statement).size() != 1) fail(ErrorKind::Invalid, "give one statement at a time");
  if (!duckdb::Value::StringIsValid(statement.data(), statement.size()))
    fail(ErrorKind::Invalid, "the statement is not valid UTF-8");
  is_cancelled_ = false;
  // Ends the query of a result that was not read to its end.
  connection_->context->CancelTransaction();
  guard().refresh();
  if (!is_in_transaction() || !has_uncommitted_writes()) guard().forget_writes();
  lake_->remotes->follow(lake_->names->catalog(), *connection_->context->db);
}

// The owner can change the log's file too, so only their grants are worth recording.
void Session::record(std::string_view statement, const std::exception* failure) {
  const bool is_grant = std::exchange(is_grant_, false);
  if (!visitor_ && (!is_grant || failure != nullptr)) return;
  const Visitor visitor = visitor_.value_or(Visitor{.account = {.user = "owner"}});
  catalog::AuditEvent event{.user = visitor.account.user,
                            .event = is_grant ? "grant" : "statement",
                            .outcome = failure == nullptr ? "ok" : "failed",
                            .protocol = visitor.protocol,
                            .address = visitor.address,
                            .statement = without_secrets(statement)};
  last_reads_ = guard().take_reads();
  for (const catalog::Object& table : last_reads_)
    event.detail += (event.detail.empty() ? "reads " : ", ") + table.text();
  // Other messages may quote the statement, or a row.
  if (const auto* error = dynamic_cast<const Error*>(failure)) {
    if (error->kind() == ErrorKind::Denied) event.outcome = "denied";
    event.detail = error->kind() == ErrorKind::Denied ? error->what() : to_string(error->kind());
  }
  catalog::Audit& audit = lake_->names->catalog().audit();
  audit.add(std::move(event));
  if (is_grant || visitor.protocol == "local") audit.flush();
}

void Session::run_as_statement(std::string_view statement, const std::function<void()>& work, bool logs_success) {
  const auto step_back = [&] {
    if (std::exchange(has_stepped_out_, false)) begin(false);
  };
  try {
    calling_duckdb([&] {
      prepare_for(statement);
      work();
    });
  } catch (const std::exception& failure) {
    step_back();
    record(statement, &failure);
    throw;
  }
  step_back();
  try {
    if (logs_success) record(statement, nullptr);
  } catch (const Error& error) {
    fail(ErrorKind::CommitUnknown, "the statement ran, but is not yet in the audit log: {}", error.what());
  }
}

std::shared_ptr<Rows> Session::run(std::string_view statement, const Parameters& parameters,
                                   const ProgressCallback& progress) {
  Reply reply;
  run_as_statement(statement, [&] {
    const auto goes_on = [&](const Progress& state) { return (!progress || progress(state)) && !is_cancelled_; };
    Request request{*this, goes_on, static_cast<bool>(progress)};
    for (const auto& [name, value] : parameters) request.parameters[name] = to_value(value);
    reply = run_statement(request, statement);
  });
  return reply;
}

Description Session::describe(std::string_view statement) {
  try {
    return calling_duckdb([&] {
      prepare_for(statement);
      return describe_statement({*this, [&](const Progress& /*state*/) { return !is_cancelled_; }}, statement);
    });
  } catch (const Error& failure) {
    record(statement, &failure);
    throw;
  }
}

}  // namespace tarn::sql
