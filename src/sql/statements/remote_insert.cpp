// INSERT into a table of an attached PostgreSQL or MySQL, as one transaction there.
#include <arrow/api.h>
#include <arrow/compute/api.h>

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/parser/statement/insert_statement.hpp>
#include <duckdb/parser/tableref/expressionlistref.hpp>
#include <ranges>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "connectors/spelling.h"
#include "sql/access/redaction.h"
#include "sql/lake_context.h"
#include "sql/remote/remote_catalog.h"
#include "sql/remote/remote_scan.h"
#include "sql/statements/change_rights.h"
#include "sql/statements/insert.h"
#include "sql/trace.h"

namespace tarn::sql {
namespace {

using connectors::Database;
using connectors::Dialect;
using Id = arrow::Type;
using Texts = std::vector<std::optional<std::string>>;

constexpr std::size_t kStatementBytes = 1 << 20;

Texts to_texts(std::shared_ptr<arrow::Array> column) {
  Texts texts(column->length());
  if (column->type_id() == Id::LIST) {
    const auto& lists = static_cast<const arrow::ListArray&>(*column);
    const Texts elements = to_texts(lists.values());
    for (std::int64_t row = 0; row < lists.length(); ++row) {
      std::vector<std::string> items;
      for (std::int64_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
        const auto& item = elements[i];
        items.push_back(item ? '"' + join(split(join(split(*item, '\\'), R"(\\)"), '"'), R"(\")") + '"' : "NULL");
      }
      if (lists.IsValid(row)) texts[row] = "{" + join(items, ",") + "}";
    }
    return texts;
  }
  // The source's session is in UTC.
  if (column->type_id() == Id::TIMESTAMP) column = unwrap(column->View(arrow::timestamp(arrow::TimeUnit::MICRO)));
  if (column->type_id() != Id::BINARY)
    column = unwrap(arrow::compute::Cast(*column, arrow::utf8()), ErrorKind::Invalid);
  for (std::int64_t row = 0; row < column->length(); ++row)
    texts[row] = static_cast<const arrow::BinaryArray&>(*column)[row];
  return texts;
}

std::string literal(const Database& database, const std::optional<std::string>& text, const arrow::Field& field) {
  if (!text) return "NULL";
  const Id::type type = field.type()->id();
  if (database.address().dialect == Dialect::Mysql) {
    if (type == Id::BINARY) return "X'" + to_hex(*text) + "'";
    if (arrow::is_integer(type) || type == Id::DECIMAL128)
      return *text;  // In quotes, a BIT would take the digits' codes.
  } else if (type == Id::BINARY) {
    return "'\\x" + to_hex(*text) + "'";
  } else if (text->find('\0') != std::string::npos) {
    fail(ErrorKind::Invalid, "column {}: PostgreSQL's text cannot hold a zero byte", field.name());
  }
  return database.quote_text(*text);
}

bool has_default(const duckdb::InsertStatement& insert) {
  const auto values = insert.GetValuesList();
  return values && std::ranges::any_of(values->values | std::views::join, [](const auto& value) {
           return value->GetExpressionType() == duckdb::ExpressionType::VALUE_DEFAULT;
         });
}

std::int64_t send_rows(const Request& request, Rows& rows, const arrow::FieldVector& fields, const std::string& start,
                       Database& database) {
  std::int64_t count = 0;
  std::string sql;
  while (const auto batch = rows.next_batch()) {
    std::vector<Texts> columns;
    for (const auto& column : batch->columns()) columns.push_back(to_texts(column));
    for (std::int64_t row = 0; row < batch->num_rows(); ++row, ++count) {
      sql += sql.empty() ? start : ",";
      for (std::size_t i = 0; i < fields.size(); ++i)
        (sql += i == 0 ? '(' : ',') += literal(database, columns[i][row], *fields[i]);
      sql += ')';
      if (sql.size() < kStatementBytes) continue;
      if (!request.progress({.stage = "writing"})) fail(ErrorKind::Cancelled, "cancelled; nothing was written");
      database.query(std::exchange(sql, ""));
    }
  }
  if (!sql.empty()) database.query(sql);
  return count;
}

}  // namespace

Reply insert_remotely(const Request& request, const duckdb::SQLStatement& statement) {
  const auto& insert = statement.Cast<duckdb::InsertStatement>();
  Remotes& remotes = *request.session.lake().remotes;
  auto remote = remotes.find(insert.catalog.empty() ? insert.schema : insert.catalog);
  std::string schema = (remote && insert.catalog.empty()) || insert.schema.empty() ? DEFAULT_SCHEMA : insert.schema;
  if (!remote && insert.catalog.empty() && insert.schema.empty()) {
    const auto& used = duckdb::ClientData::Get(request.context()).catalog_search_path->GetDefault();
    remote = remotes.find(used.catalog);
    schema = used.schema;
  }
  if (!remote) return nullptr;
  const std::string& name = remote->stored().name;
  if (remote->stored().is_read_only) fail(ErrorKind::Denied, "{} is attached READ_ONLY", name);
  if (remote->dialect() != Dialect::Postgres && remote->dialect() != Dialect::Mysql)
    fail(ErrorKind::Unsupported, "INSERT goes to PostgreSQL and MySQL, and {} is {}", name, remote->stored().type);
  if (!insert.returning_list.empty() || insert.on_conflict_info || !insert.select_statement || has_default(insert))
    fail(ErrorKind::Unsupported,
         "RETURNING, ON CONFLICT and DEFAULT are not supported on an attached database; a column that is left out gets "
         "its default");
  if (request.in_transaction() && !request.session.step_out_of_transaction())
    fail(ErrorKind::Invalid, "an INSERT into {} commits by itself, so it cannot be in a transaction", name);
  if (!request.guard().sees({name})) request.guard().require(Privilege::Insert, {name});
  const auto shape = find_remote_table(*remote, {schema, insert.table});
  if (!shape) fail(ErrorKind::NotFound, "{} has no table {}", name, insert.table);

  authorize_insert(request.guard(), {name, shape->table.text()});
  const arrow::Schema table(fields_of(*shape));
  const Tracing tracing(request.context());
  const Reply rows = request.run(insert_query(request, statement, table, {}));
  const arrow::FieldVector fields = inserted_fields(statement, table, {}, *rows);
  rows->cast_to(fields);
  const auto database = remote->connect();
  std::vector<std::string> columns;
  for (const auto& field : fields) columns.push_back(database->quote_name(field->name()));
  database->query("BEGIN");
  const std::int64_t count = send_rows(
      request, *rows, fields,
      fmt::format("INSERT INTO {} ({}) VALUES ", database->quote_table(shape->table), join(columns, ", ")), *database);
  try {
    database->query("COMMIT");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unavailable) throw;
    fail(ErrorKind::CommitUnknown, "{}; the rows may or may not have been committed", error.what());
  }
  std::vector<std::string> notices;
  catalog::record_lineage(request.names(),
                          {.target = lower(fmt::format("{}.{}.{}", name, schema, insert.table)),
                           .kind = "insert",
                           .job = request.session.settings().step,
                           .sql = without_secrets(statement.query),
                           .edges = tracing.last().edges(arrow::Schema(fields).field_names())},
                          notices);
  notices.insert(notices.begin(), fmt::format("inserted {} into {}.{}", count, name, shape->table.text()));
  return std::make_shared<Rows>(join(notices, "\n"), count);
}

}  // namespace tarn::sql
