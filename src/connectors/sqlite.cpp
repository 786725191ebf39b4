// A SQLite file, opened to read.
#include <arrow/type.h>
#include <sqlite3.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/database.h"

namespace tarn::connectors {
namespace {

// By SQLite's rules of affinity, but for the names that people give to dates and booleans.
SourceColumn sqlite_column(const std::string& name, const std::string& declared) {
  const std::string type = lower(declared);
  const auto has = [&](const char* part) { return type.find(part) != std::string::npos; };
  const auto of = [&](TypePtr stored, Compares compares = Compares::Not) {
    return SourceColumn{.name = name, .type = std::move(stored), .compares = compares};
  };
  if (has("int")) return of(arrow::int64(), Compares::Fully);
  if (has("char") || has("clob") || has("text")) return of(arrow::utf8(), Compares::Loosely);
  if (has("blob")) return of(arrow::binary());
  if (has("real") || has("floa") || has("doub") || has("numeric") || has("decimal")) return of(arrow::float64());
  if (has("bool")) return of(arrow::boolean());
  if (has("datetime") || has("timestamp")) return of(arrow::timestamp(arrow::TimeUnit::MICRO));
  return of(type == "date" ? arrow::date32() : arrow::utf8());
}

class Sqlite : public Database {
 public:
  explicit Sqlite(const Address& address) : Database(address) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(address.text.c_str(), &opened, SQLITE_OPEN_READONLY, nullptr);
    connection_.reset(opened);
    if (code != SQLITE_OK) refuse();
    sqlite3_busy_timeout(opened, 10'000);
  }

  std::string default_schema() override { return "main"; }

  std::vector<TablePath> tables() override {
    std::vector<TablePath> paths;
    for (const auto& row : query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
                                 "AND name NOT GLOB 'sqlite_*' ORDER BY 1"))
      paths.push_back({"main", row[0]});
    return paths;
  }

  Shape describe(const TablePath& table) override {
    Shape shape{table};
    for (const auto& row :
         query("SELECT name, type FROM pragma_table_xinfo(" + quote_text(table.name) + ") WHERE hidden <> 1"))
      shape.columns.push_back(sqlite_column(row[0], row[1]));
    return shape;
  }

  void start(const std::string& sql) override {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) refuse();
    statement_.reset(prepared);
  }

  bool next(std::vector<Cell>& row) override {
    sqlite3_stmt* statement = statement_.get();
    const int code = sqlite3_step(statement);
    if (code == SQLITE_DONE) return false;
    if (code != SQLITE_ROW) refuse();
    row.resize(sqlite3_column_count(statement));
    reals_.resize(row.size());
    for (int i = 0; i < std::ssize(row); ++i) {
      const int type = sqlite3_column_type(statement, i);
      if (type == SQLITE_NULL) {
        row[i] = {};
      } else if (type == SQLITE_FLOAT) {
        row[i] = text_cell(reals_[i] = fmt::format("{}", sqlite3_column_double(statement, i)));  // With every digit.
      } else {
        const void* bytes = type == SQLITE_BLOB ? sqlite3_column_blob(statement, i) : sqlite3_column_text(statement, i);
        row[i] =
            text_cell({static_cast<const char*>(bytes), static_cast<std::size_t>(sqlite3_column_bytes(statement, i))});
      }
    }
    return true;
  }

  void interrupt() override { sqlite3_interrupt(connection_.get()); }

 private:
  [[noreturn]] void refuse() const {
    fail(sqlite3_errcode(connection_.get()) == SQLITE_BUSY ? ErrorKind::Unavailable : ErrorKind::Invalid, "{}: {}",
         address().text, sqlite3_errmsg(connection_.get()));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
  std::vector<std::string> reals_;
};

}  // namespace

std::unique_ptr<Database> connect_sqlite(const Address& address) { return std::make_unique<Sqlite>(address); }

}  // namespace tarn::connectors
