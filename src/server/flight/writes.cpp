#include "server/flight/writes.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "server/spool.h"
#include "sql/statements/parser.h"

namespace tarn::server::flight {
namespace {

namespace fs = arrow::flight::sql;
using Id = arrow::Type;

std::string type_name(const arrow::DataType& type) {
  static const std::map<Id::type, std::string> kNames = {
      {Id::BOOL, "BOOLEAN"}, {Id::UINT64, "UBIGINT"}, {Id::FLOAT, "FLOAT"}, {Id::DOUBLE, "DOUBLE"},
      {Id::DATE32, "DATE"},  {Id::DATE64, "DATE"},    {Id::TIME32, "TIME"}, {Id::TIME64, "TIME"}};
  if (kNames.contains(type.id())) return kNames.at(type.id());
  if (arrow::is_integer(type.id())) return "BIGINT";
  if (arrow::is_binary(type.id()) || type.id() == Id::BINARY_VIEW) return "BLOB";
  if (const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type))
    return fmt::format("DECIMAL({},{})", decimal->precision(), decimal->scale());
  if (const auto* moment = dynamic_cast<const arrow::TimestampType*>(&type))
    return moment->timezone().empty() ? "TIMESTAMP" : "TIMESTAMPTZ";
  return "";
}

Argument to_argument(const std::shared_ptr<arrow::Scalar>& value) {
  if (arrow::is_union(value->type->id()))
    return to_argument(static_cast<const arrow::UnionScalar&>(*value).child_value());
  if (value->type->id() == Id::DICTIONARY)
    return to_argument(unwrap(static_cast<const arrow::DictionaryScalar&>(*value).GetEncodedValue()));
  Argument argument{std::nullopt, type_name(*value->type)};
  if (!value->is_valid) return argument;
  if (argument.type == "BLOB") {
    argument.text.emplace();
    for (const unsigned char byte : static_cast<const arrow::BaseBinaryScalar&>(*value).view())
      *argument.text += fmt::format("\\x{:02x}", byte);
    return argument;
  }
  if (arrow::is_nested(value->type->id()))
    fail(ErrorKind::Unsupported, "a parameter cannot be a {}", value->type->ToString());
  argument.text = unwrap(arrow::compute::Cast(value, arrow::utf8()), ErrorKind::Invalid).scalar()->ToString();
  return argument;
}

// For INSERT ... VALUES (?, ?), the same statement over all the rows at once.
std::optional<std::string> as_bulk_insert(const std::string& statement, int width) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  const auto values = std::ranges::find_if(tokens, [](const sql::Token& token) { return token.is("VALUES"); });
  if (values == tokens.end() || !tokens[0].is("INSERT") || (values - 1)->is("(")) return std::nullopt;
  std::string given;
  for (auto token = values + 1; token != tokens.end(); ++token) given += token->is(";") ? "" : token->text;
  std::vector<std::string> numbered;
  for (int i = 1; i <= width; ++i) numbered.push_back(fmt::format("${}", i));
  if (given != "(" + join(std::vector<std::string>(width, "?"), ",") + ")" && given != "(" + join(numbered, ",") + ")")
    return std::nullopt;
  return std::string(statement.data(), values->text.begin()) + "FROM tarn_input()";
}

bool exists(Client& client, const std::string& database, const std::string& table) {
  return !client
              .run(
                  "FROM tarn_tables() WHERE lower(database) = lower(coalesce(nullif($1, ''), current_schema())) "
                  "AND lower(table_name) = lower($2)",
                  {{"1", database}, {"2", table}})
              .next_text(TextStyle::Plain, TextStyle::Plain)
              .empty();
}

}  // namespace

sql::Input receive_rows(arrow::flight::FlightMessageReader& reader, std::int64_t limit_bytes) {
  RowSpool spool(unwrap(reader.GetSchema(), ErrorKind::Invalid), limit_bytes);
  for (auto chunk = unwrap(reader.Next(), ErrorKind::Invalid); chunk.data || chunk.app_metadata;
       chunk = unwrap(reader.Next(), ErrorKind::Invalid)) {
    if (chunk.data) spool.add(*chunk.data);
  }
  return spool.finish();
}

void for_each_row(const sql::Input& rows, const std::function<void(const std::vector<Argument>&)>& use) {
  const auto reader = rows.open();
  while (const auto batch = unwrap(reader->Next())) {
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      std::vector<Argument> arguments;
      for (const auto& column : batch->columns()) arguments.push_back(to_argument(unwrap(column->GetScalar(row))));
      use(arguments);
    }
  }
}

std::int64_t update_for_each(Client& client, const std::string& statement, const sql::Input& values) {
  const bool has_unions = std::ranges::any_of(values.schema->fields(),
                                              [](const auto& field) { return arrow::is_union(field->type()->id()); });
  if (const auto bulk = has_unions ? std::nullopt : as_bulk_insert(statement, values.schema->num_fields()))
    return client.run_over(values, *bulk).rows().changed_rows();
  std::int64_t changed = 0;
  std::optional<Bound> waiting;
  const auto run_waiting = [&] {
    changed += client.run(waiting->statement, waiting->parameters).rows().changed_rows();
  };
  for_each_row(values, [&](const std::vector<Argument>& arguments) {
    if (waiting && !client.session().is_in_transaction()) client.session().begin(false);
    if (waiting) run_waiting();
    waiting = server::bind(statement, arguments);
  });
  if (waiting) run_waiting();
  if (client.session().is_in_transaction()) client.run("COMMIT");
  return changed;
}

std::int64_t ingest(Client& client, const fs::StatementIngest& command, const sql::Input& rows) {
  using IfExists = fs::TableDefinitionOptionsTableExistsOption;
  if (command.temporary) fail(ErrorKind::Unsupported, "a temporary table would not outlast the call");
  if (command.catalog.value_or("tarn") != "tarn" && !command.catalog->empty())
    fail(ErrorKind::NotFound, "there is no catalog {}", *command.catalog);
  const std::string database = command.schema.value_or("");
  const std::string table = (database.empty() ? "" : sql::quote_name(database) + ".") + sql::quote_name(command.table);
  const fs::TableDefinitionOptions& wanted = command.table_definition_options;
  const bool may_create = wanted.if_not_exist == fs::TableDefinitionOptionsTableNotExistOption::kCreate;
  std::string statement =
      fmt::format("INSERT {} {} BY NAME", wanted.if_exists == IfExists::kReplace ? "OVERWRITE" : "INTO", table);
  if (may_create && (wanted.if_exists == IfExists::kFail || !exists(client, database, command.table))) {
    std::vector<std::string> options;
    options.reserve(command.options.size());
    for (const auto& [name, value] : command.options)
      options.push_back(sql::quote_string(name) + " = " + sql::quote_string(value));
    statement = fmt::format("CREATE TABLE {} {} AS", table,
                            options.empty() ? "" : "TBLPROPERTIES (" + join(options, ", ") + ")");
  } else if (wanted.if_exists == IfExists::kFail) {
    fail(ErrorKind::Invalid, "the ingestion may neither create {} nor add to it", command.table);
  }
  return client.run_over(rows, statement + " SELECT * FROM tarn_input()").rows().changed_rows();
}

}  // namespace tarn::server::flight
