#include "catalog/store.h"

#include <sqlite3.h>

#include "base/error.h"
#include "storage/storage.h"
#include "timeline/head.h"

namespace tarn::catalog {
namespace {

constexpr int kBusyTimeoutMs = 30'000;

}  // namespace

Store::Store(std::string path, std::vector<const char*> migrations)
    : path_(std::move(path)), migrations_(std::move(migrations)), connection_(nullptr, &sqlite3_close_v2) {}

void Store::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  const bool is_damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR;
  throw Error(is_damaged ? ErrorKind::Corrupt : ErrorKind::Unavailable,
              fmt::format("the catalog {} {}: {}", path_, is_damaged ? "is damaged" : "cannot be used",
                          sqlite3_errmsg(connection_.get())),
              {.file = path_});
}

bool Store::open(bool creates) {
  if (connection_) return true;
  const auto files = storage::local_storage();
  if (!creates && !files->stat(path_)) return false;
  if (creates) timeline::make_durable_directory(*files, storage::parent_path(path_));
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  connection_.reset(opened);
  try {
    check(status);
    sqlite3_busy_timeout(opened, kBusyTimeoutMs);
    run("PRAGMA synchronous = EXTRA", {});
    migrate();
  } catch (const Error&) {
    connection_.reset();
    throw;
  }
  return true;
}

void Store::migrate() {
  const auto version = [&] {
    const std::size_t found = std::stoul(run("PRAGMA user_version", {})[0][0]);
    if (found > migrations_.size()) fail(ErrorKind::Unsupported, "the catalog {} was written by a newer tarn", path_);
    return found;
  };
  if (version() == migrations_.size()) return;
  // Another process may be doing the same.
  run("BEGIN IMMEDIATE", {});
  for (std::size_t next = version(); next < migrations_.size(); ++next)
    check(sqlite3_exec(connection_.get(), migrations_[next], nullptr, nullptr, nullptr));
  run(fmt::format("PRAGMA user_version = {}", migrations_.size()).c_str(), {});
  run("COMMIT", {});
}

std::vector<Store::Row> Store::run(const char* sql, const Row& values) {
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, &sqlite3_finalize);
  for (int i = 0; i < std::ssize(values); ++i) {
    check(sqlite3_bind_text64(prepared, i + 1, values[i].data(), values[i].size(), SQLITE_STATIC, SQLITE_UTF8));
  }
  std::vector<Row> rows;
  int status = sqlite3_step(prepared);
  for (; status == SQLITE_ROW; status = sqlite3_step(prepared)) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
      row.emplace_back(text == nullptr ? "" : text, sqlite3_column_bytes(prepared, i));
    }
  }
  check(status);
  return rows;
}

std::vector<Store::Row> Store::read(const char* sql, const Row& values) {
  const std::scoped_lock lock(mutex_);
  return open(false) ? run(sql, values) : std::vector<Row>();
}

int Store::write(const char* sql, const Row& values) {
  {
    const std::scoped_lock lock(mutex_);
    open(true);
  }
  return change(sql, values);
}

int Store::change(const char* sql, const Row& values) {
  const std::scoped_lock lock(mutex_);
  if (!open(false)) return 0;
  run(sql, values);
  return sqlite3_changes(connection_.get());
}

}  // namespace tarn::catalog
