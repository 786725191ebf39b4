// Any source with an ODBC driver, through unixODBC.
#include <arrow/type.h>
#include <arrow/util/utf8.h>
#include <sql.h>
#include <sqlext.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "connectors/database.h"

namespace tarn::connectors {
namespace {

struct Described {
  std::string name;
  SQLSMALLINT type = 0;
  SQLULEN size = 0;
  SQLSMALLINT digits = 0;

  bool is_binary() const { return type == SQL_BINARY || type == SQL_VARBINARY || type == SQL_LONGVARBINARY; }
};

SourceColumn odbc_column(const Described& column) {
  const auto of = [&](TypePtr stored, Compares compares = Compares::Not) {
    return SourceColumn{.name = column.name, .type = std::move(stored), .compares = compares};
  };
  switch (column.type) {
    case SQL_BIT:
      return of(arrow::boolean());
    case SQL_TINYINT:
    case SQL_SMALLINT:
      return of(arrow::int32(), Compares::Fully);
    case SQL_INTEGER:  // It may be unsigned.
    case SQL_BIGINT:
      return of(arrow::int64(), Compares::Fully);
    case SQL_REAL:
      return of(arrow::float32());
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return of(arrow::float64());
    case SQL_DECIMAL:
    case SQL_NUMERIC: {
      const TypePtr stored = decimal_or_text(static_cast<int>(column.size), column.digits);
      return of(stored, stored == arrow::utf8() ? Compares::Not : Compares::Fully);
    }
    case SQL_TYPE_DATE:
      return of(arrow::date32(), Compares::Fully);
    case SQL_TYPE_TIMESTAMP:
      return of(arrow::timestamp(arrow::TimeUnit::MICRO));
    default:
      // Drivers call enums, JSON and more VARCHAR, which the source may not compare with text.
      return of(column.is_binary() ? arrow::binary() : arrow::utf8());
  }
}

template <SQLSMALLINT kType>
struct Free {
  void operator()(SQLHANDLE handle) const {
    if (kType == SQL_HANDLE_DBC) SQLDisconnect(handle);
    SQLFreeHandle(kType, handle);
  }
};

template <SQLSMALLINT kType>
using Handle = std::unique_ptr<void, Free<kType>>;

template <SQLSMALLINT kType>
Handle<kType> allocate(SQLHANDLE parent) {
  SQLHANDLE handle = nullptr;
  if (!SQL_SUCCEEDED(SQLAllocHandle(kType, parent, &handle))) fail(ErrorKind::Unavailable, "ODBC gave no handle");
  return Handle<kType>(handle);
}

SQLCHAR* as_odbc(std::string& text) { return reinterpret_cast<SQLCHAR*>(text.data()); }

class Odbc : public Database {
 public:
  explicit Odbc(const Address& address) : Database(address), environment_(allocate<SQL_HANDLE_ENV>(nullptr)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes numbers as pointers.
    SQLSetEnvAttr(environment_.get(), SQL_ATTR_ODBC_VERSION, reinterpret_cast<SQLPOINTER>(SQL_OV_ODBC3), 0);
    connection_ = allocate<SQL_HANDLE_DBC>(environment_.get());
    std::string settings = address.text.find('=') == std::string::npos ? "DSN=" + address.text : address.text;
    if (address.password) {
      const bool is_plain = address.password->find_first_of(";{}+% ") == std::string::npos;
      settings += settings.ends_with(';') ? "PWD=" : ";PWD=";
      settings += is_plain ? *address.password : "{" + join(split(*address.password, '}'), "}}") + "}";
    }
    require(SQLDriverConnect(connection_.get(), nullptr, as_odbc(settings), SQL_NTS, nullptr, 0, nullptr,
                             SQL_DRIVER_NOPROMPT));
    statement_ = allocate<SQL_HANDLE_STMT>(connection_.get());
    std::string quote(8, '\0');
    require(SQLGetInfo(connection_.get(), SQL_IDENTIFIER_QUOTE_CHAR, quote.data(), 8, nullptr));
    quote_ = quote[0] == ' ' ? '"' : quote[0];
  }

  // ODBC cannot tell. A table's name alone is then looked for in every schema.
  std::string default_schema() override { return ""; }

  std::vector<TablePath> tables() override {
    std::string kinds = "TABLE,VIEW";
    SQLFreeStmt(statement_.get(), SQL_CLOSE);
    // Given a pattern for the name, even %, PostgreSQL's driver lists the current schema alone.
    require(SQLTables(statement_.get(), nullptr, 0, nullptr, 0, nullptr, 0, as_odbc(kinds), SQL_NTS));
    describe_result();
    std::vector<TablePath> paths;
    for (std::vector<Cell> row; next(row);) paths.push_back({std::string(row.at(1).text), std::string(row.at(2).text)});
    return paths;
  }

  Shape describe(const TablePath& table) override {
    query("SELECT * FROM " + quote_table(table) + " WHERE 1 = 0");
    Shape shape{table};
    for (const Described& column : columns_) shape.columns.push_back(odbc_column(column));
    return shape;
  }

  void start(const std::string& sql) override {
    std::string text = sql;
    SQLFreeStmt(statement_.get(), SQL_CLOSE);
    require(SQLExecDirect(statement_.get(), as_odbc(text), SQL_NTS));
    describe_result();
  }

  bool next(std::vector<Cell>& row) override {
    const SQLRETURN code = SQLFetch(statement_.get());
    if (code == SQL_NO_DATA) return false;
    require(code);
    row.resize(columns_.size());
    values_.resize(columns_.size());
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = read_value(i) ? text_cell(values_[i]) : Cell();
    return true;
  }

  void interrupt() override { SQLCancel(statement_.get()); }

  std::string quote_name(std::string_view name) const override {
    return quote_ + join(split(name, quote_), std::string(2, quote_)) + quote_;
  }

 private:
  void require(SQLRETURN code) const {
    if (SQL_SUCCEEDED(code)) return;
    std::string state(6, '\0');
    std::string message(1024, '\0');
    SQLINTEGER native = 0;
    SQLGetDiagRec(statement_ ? SQL_HANDLE_STMT : SQL_HANDLE_DBC, statement_ ? statement_.get() : connection_.get(), 1,
                  as_odbc(state), &native, as_odbc(message), 1024, nullptr);
    message.resize(std::min(message.find('\0'), message.find('\n')));
    ErrorKind kind = state.starts_with("08") ? ErrorKind::Unavailable : ErrorKind::Invalid;
    if (state.starts_with("28")) kind = ErrorKind::Denied;
    fail(kind, "{}: {}", address().text, message);
  }

  void describe_result() {
    SQLSMALLINT count = 0;
    require(SQLNumResultCols(statement_.get(), &count));
    columns_.assign(count, {});
    for (SQLSMALLINT i = 0; i < count; ++i) {
      Described& column = columns_[i];
      column.name.assign(512, '\0');
      SQLSMALLINT nullable = 0;
      require(SQLDescribeCol(statement_.get(), i + 1, as_odbc(column.name), 512, nullptr, &column.type, &column.size,
                             &column.digits, &nullable));
      column.name.resize(column.name.find('\0'));
    }
  }

  // False for a null. Text comes as UTF-16, since the encoding of narrow text is the driver's affair.
  bool read_value(std::size_t index) {
    const bool is_binary = columns_[index].is_binary();
    const SQLLEN room = std::ssize(buffer_) - (is_binary ? 0 : 2);
    std::string& value = values_[index];
    value.clear();
    for (bool has_more = true; has_more;) {
      SQLLEN size = 0;
      require(SQLGetData(statement_.get(), index + 1, is_binary ? SQL_C_BINARY : SQL_C_WCHAR, buffer_.data(),
                         std::ssize(buffer_), &size));
      if (size == SQL_NULL_DATA) return false;
      has_more = size == SQL_NO_TOTAL || size > room;
      value.append(buffer_.data(), has_more ? room : size);
    }
    if (!is_binary) {
      value =
          unwrap(arrow::util::UTF16StringToUTF8({reinterpret_cast<const char16_t*>(value.data()), value.size() / 2}),
                 ErrorKind::Invalid);
    }
    return true;
  }

  Handle<SQL_HANDLE_ENV> environment_;
  Handle<SQL_HANDLE_DBC> connection_;
  Handle<SQL_HANDLE_STMT> statement_;
  char quote_ = '"';
  std::vector<Described> columns_;
  std::vector<std::string> values_;
  alignas(2) std::array<char, 8192> buffer_{};
};

}  // namespace

std::unique_ptr<Database> connect_odbc(const Address& address) { return std::make_unique<Odbc>(address); }

}  // namespace tarn::connectors
