#include "sql/table_access.h"

#include <arrow/type.h>

#include "base/error.h"
#include "sql/access/row_rules.h"
#include "sql/lake_context.h"
#include "sql/statements/change_rights.h"
#include "sql/trace.h"

namespace tarn::sql {
namespace {

table::TableName resolve(Session& session, const std::string& table) {
  const auto [database, name] = split_table_name(table);
  return session.lake().directory().resolve_in(database, name);
}

}  // namespace

bool is_administrator(Session& session) { return session.guard().is_administrator(); }
void require_root_administrator(Session& session, const char* purpose) {
  session.guard().require_root_administrator(purpose);
}

std::pair<std::string, std::string> split_table_name(const std::string& table) {
  const std::size_t dot = table.find('.');
  if (dot == std::string::npos) return {table::kDefaultDatabase, table};
  return {table.substr(0, dot), table.substr(dot + 1)};
}

table::TableName authorize_load(Session& session, const std::string& table, Operation operation,
                                std::int64_t size_bytes) {
  const Guard& guard = session.guard();
  catalog::Names& names = *session.lake().names;
  const table::TableName name = resolve(session, table);
  const catalog::Object object(name.database, name.name);
  if (!names.has_table(name)) {
    guard.require(Privilege::Create, {name.database});
    names.database(name.database);
  } else {
    if (operation != Operation::Delete) authorize_insert(guard, object);
    const bool only_adds = operation == Operation::Upsert || operation == Operation::Insert;
    if (!only_adds) guard.require_whole(Privilege::Delete, object);
  }
  if (operation != Operation::Delete) guard.check_storage(name.path, size_bytes);
  return name;
}

std::shared_ptr<table::Table> authorize_upsert(Session& session, const std::string& table, std::int64_t size_bytes) {
  return session.lake().directory().open(authorize_load(session, table, Operation::Upsert, size_bytes));
}

void adopt_table(Session& session, const table::TableName& name) { session.guard().adopt({name.database, name.name}); }

std::vector<ResultColumn> insert_columns(Session& session, const std::string& table) {
  const Request request{session, [](const Progress& /*state*/) { return true; }};
  Parser parser(table);
  const auto name = request.resolve(parser.table());
  if (!name) return request.run(fmt::format("FROM {} LIMIT 0", table))->columns();
  if (const auto object = session.guard().identify(*name, Privilege::Insert))
    authorize_insert(session.guard(), *object);
  const Columns all = columns_of(request.context(), request.open_authorized(*name)->snapshot()->schema->data->fields());
  std::vector<ResultColumn> columns;
  columns.reserve(all.names.size());
  for (std::size_t i = 0; i < all.names.size(); ++i) columns.push_back({all.names[i], all.types[i].ToString()});
  return columns;
}

std::vector<catalog::Edge> edges_of_query(Session& session, const std::string& query,
                                          const std::shared_ptr<table::Table>& table) {
  const Tracing tracing(*session.connection().context);
  session.run(fmt::format("FROM ({}\n) LIMIT 0", query));
  return tracing.last().edges(table->snapshot()->schema->data->field_names());
}

Reading authorize_reading(Session& session, const std::string& table) {
  const table::TableName name = resolve(session, table);
  const catalog::Object object(name.database, name.name);
  catalog::Restriction restriction = session.guard().require_reading(object);
  return {session.lake().directory().open(name), object, std::move(restriction)};
}

}  // namespace tarn::sql
