#include <sqlite3.h>

#include "base/error.h"
#include "catalog/backend.h"

namespace tarn::catalog {
namespace {

constexpr int kBusyTimeoutMs = 30'000;

class Sqlite : public Backend {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)), connection_(nullptr, &sqlite3_close_v2) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    connection_.reset(opened);
    check(status);
    sqlite3_busy_timeout(opened, kBusyTimeoutMs);
    check(sqlite3_exec(opened, "PRAGMA synchronous = EXTRA", nullptr, nullptr, nullptr));
  }

  std::vector<Store::Row> run(const std::string& sql, const Store::Row& values) override {
    sqlite3_stmt* prepared = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, &sqlite3_finalize);
    for (int i = 0; i < std::ssize(values); ++i)
      check(sqlite3_bind_text64(prepared, i + 1, values[i].data(), values[i].size(), SQLITE_STATIC, SQLITE_UTF8));
    std::vector<Store::Row> rows;
    int status = sqlite3_step(prepared);
    for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
      Store::Row& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
        row.emplace_back(text == nullptr ? "" : text, sqlite3_column_bytes(prepared, i));
      }
    }
    check(status);
    return rows;
  }

  int changed_rows() override { return sqlite3_changes(connection_.get()); }
  void run_script(const std::string& sql) override {
    check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }
  void begin() override { run_script("BEGIN IMMEDIATE"); }
  std::size_t version() override { return std::stoul(run("PRAGMA user_version", {})[0][0]); }
  void set_version(std::size_t version) override { run_script(fmt::format("PRAGMA user_version = {}", version)); }
  const std::string& label() const override { return path_; }

 private:
  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR;
    throw Error(is_damaged ? ErrorKind::Corrupt : ErrorKind::Unavailable,
                fmt::format("the catalog {} {}: {}", path_, is_damaged ? "is damaged" : "cannot be used",
                            sqlite3_errmsg(connection_.get())),
                {.file = path_});
  }

  const std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace

std::unique_ptr<Backend> open_sqlite(const std::string& path) { return std::make_unique<Sqlite>(path); }

}  // namespace tarn::catalog
