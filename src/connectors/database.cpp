#include "connectors/database.h"

#include <arrow/type.h>

#include "base/text.h"
#include "connectors/mysql.h"
#include "connectors/postgres.h"

namespace tarn::connectors {
namespace {

std::string enclose(std::string_view text, char quote) {
  return quote + join(split(text, quote), std::string(2, quote)) + quote;
}

}  // namespace

std::string Database::quote_name(std::string_view name) const {
  return enclose(name, address_.dialect == Dialect::Mysql ? '`' : '"');
}

// Sessions are set up so that a backslash is an ordinary character.
std::string Database::quote_text(std::string_view text) const { return enclose(text, '\''); }

std::string Database::quote_table(const TablePath& table) const {
  return (table.schema.empty() ? "" : quote_name(table.schema) + ".") + quote_name(table.name);
}

std::string Database::select(const Shape& shape) const {
  std::vector<std::string> list;
  list.reserve(shape.columns.size());
  for (const SourceColumn& column : shape.columns)
    list.push_back(column.expression.empty() ? quote_name(column.name) : column.expression);
  return "SELECT " + (list.empty() ? "1" : join(list, ", ")) + " FROM " + quote_table(shape.table);
}

TextRows Database::query(const std::string& sql) {
  start(sql);
  TextRows rows;
  for (std::vector<Cell> cells; next(cells);) {
    auto& row = rows.emplace_back();
    for (const Cell& cell : cells) row.emplace_back(cell.text);
  }
  return rows;
}

std::string Database::value(const std::string& sql) {
  const TextRows rows = query(sql);
  return rows.empty() ? "" : rows[0].at(0);
}

std::unique_ptr<Database> connect(const Address& address) {
  if (address.dialect == Dialect::Postgres) return std::make_unique<Postgres>(address);
  if (address.dialect == Dialect::Mysql) return std::make_unique<Mysql>(address);
  return address.dialect == Dialect::Sqlite ? connect_sqlite(address) : connect_odbc(address);
}

TypePtr decimal_or_text(int precision, int scale) {
  const bool fits =
      precision > 0 && precision <= arrow::Decimal128Type::kMaxPrecision && scale >= 0 && scale <= precision;
  return fits ? arrow::decimal128(precision, scale) : arrow::utf8();
}

}  // namespace tarn::connectors
