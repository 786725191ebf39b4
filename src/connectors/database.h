// One connection to another system's database. For one thread at a time.
// A connection that is refused or lost throws Unavailable, and a refused login Denied.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/address.h"
#include "connectors/cells.h"

namespace tarn::connectors {

using TextRows = std::vector<std::vector<std::string>>;

class Database {
 public:
  explicit Database(Address address) : address_(std::move(address)) {}
  virtual ~Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  const Address& address() const { return address_; }

  virtual std::string default_schema() = 0;
  virtual std::vector<TablePath> tables() = 0;         // Views too.
  virtual Shape describe(const TablePath& table) = 0;  // Without columns if there is no such table.

  // Rows stream. A connection with unread rows can only be closed.
  virtual void start(const std::string& sql) = 0;
  // The cells last until the next call.
  virtual bool next(std::vector<Cell>& row) = 0;
  // From any thread: makes a call that waits for the server throw.
  virtual void interrupt() = 0;

  virtual std::string quote_name(std::string_view name) const;
  virtual std::string quote_text(std::string_view text) const;
  std::string quote_table(const TablePath& table) const;

  // `SELECT a, b FROM t`, for the shape's columns.
  std::string select(const Shape& shape) const;

  // All the rows, with nulls as empty text.
  TextRows query(const std::string& sql);
  std::string value(const std::string& sql);

 private:
  const Address address_;
};

std::unique_ptr<Database> connect(const Address& address);
std::unique_ptr<Database> connect_sqlite(const Address& address);
std::unique_ptr<Database> connect_odbc(const Address& address);

// DECIMAL where that holds the source's type, and else STRING.
TypePtr decimal_or_text(int precision, int scale);

}  // namespace tarn::connectors
