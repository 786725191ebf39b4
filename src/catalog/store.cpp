#include "catalog/store.h"

#include <cstdlib>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"
#include "catalog/backend.h"
#include "storage/storage.h"
#include "timeline/head.h"

namespace tarn::catalog {
namespace {

// SQLite needs a file system, so each user keeps the catalog of a lake on S3 or HDFS.
std::string local_folder(const std::string& lake) {
  if (!storage::is_remote_path(lake)) return lake + "/.tarn";
  const std::size_t colon = lake.find("://");
  return fmt::format("{}/tarn/{}/{}/.tarn", state_home(), lake.substr(0, colon), lake.substr(colon + 3));
}

std::string pointer_file(const Home& home) { return home.folder + "/catalog.postgres"; }

void remember(const Home& home) {
  const auto files = storage::local_storage();
  const std::string text = fmt::format("{}\n{}\n", home.schema, without_password(home.url));
  if (files->read_if_present(pointer_file(home)) == text) return;
  timeline::make_durable_directory(*files, home.folder);
  const std::string draft = fmt::format("{}.{}", pointer_file(home), Random().nonce());
  files->write(draft, text);
  files->sync(draft);
  files->rename(draft, pointer_file(home));
  files->sync(home.folder);
}

}  // namespace

Home Home::of(const std::string& lake_path, const std::string& url, const std::string& schema) {
  Home home{local_folder(lake_path), url, schema};
  const auto files = storage::local_storage();
  if (!url.empty() || !files->has_file(pointer_file(home))) return home;
  const std::vector<std::string> lines = split(files->read(pointer_file(home)), '\n');
  if (lines.size() < 2 || lines[0].empty() || lines[1].empty() ||
      lines[0].find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    fail(ErrorKind::Corrupt, "{} is damaged; give the catalog's URL again", pointer_file(home));
  return {home.folder, lines[1], lines[0]};
}

Store::Store(Home home, std::string name, std::vector<const char*> migrations)
    : home_(std::move(home)), name_(std::move(name)), migrations_(std::move(migrations)) {}

Store::~Store() = default;

bool Store::open(bool creates) {
  if (backend_ && (is_in_transaction_ || !backend_->is_lost())) return true;
  if (home_.url.empty()) {
    const auto files = storage::local_storage();
    const std::string path = fmt::format("{}/{}.db", home_.folder, name_);
    if (!creates && !files->stat(path)) return false;
    if (creates) timeline::make_durable_directory(*files, home_.folder);
    backend_ = open_sqlite(path);
  } else {
    backend_ = open_postgres(home_.url, home_.schema + "_" + name_);
  }
  try {
    migrate();
    if (!home_.url.empty()) remember(home_);
  } catch (const Error&) {
    backend_.reset();
    throw;
  }
  return true;
}

void Store::migrate() {
  const auto version = [&] {
    const std::size_t found = backend_->version();
    if (found > migrations_.size())
      fail(ErrorKind::Unsupported, "the catalog {} was written by a newer tarn", backend_->label());
    return found;
  };
  if (version() == migrations_.size()) return;
  // Another process may be doing the same.
  in_transaction([&] {
    const std::size_t found = version();
    if (found == 0) backend_->set_version(0);
    for (std::size_t next = found; next < migrations_.size(); ++next) backend_->run_script(migrations_[next]);
    backend_->set_version(migrations_.size());
    if (found == 0 && !home_.url.empty()) adopt_file();
  });
}

// A lake that moves to PostgreSQL takes its names and rules along.
void Store::adopt_file() {
  Store file({home_.folder}, name_, migrations_);
  for (const Row& table : file.read("SELECT name FROM sqlite_master WHERE type = 'table'")) {
    for (const Row& row : file.read("SELECT * FROM " + table[0])) {
      const std::string marks = join(Row(row.size(), "?"), ", ");
      backend_->run(fmt::format("INSERT INTO {} VALUES ({})", table[0], marks), row);
    }
  }
}

void Store::in_transaction(const std::function<void()>& body) {
  if (is_in_transaction_) return body();
  try {
    backend_->begin();
    is_in_transaction_ = true;
    body();
    backend_->run_script("COMMIT");
    is_in_transaction_ = false;
  } catch (const std::exception&) {
    is_in_transaction_ = false;
    backend_.reset();  // Which rolls back.
    throw;
  }
}

std::vector<Store::Row> Store::read(const std::string& sql, const Row& values) {
  const std::scoped_lock lock(mutex_);
  return open(false) ? backend_->run(sql, values) : std::vector<Row>();
}

int Store::write(const std::string& sql, const Row& values) {
  const std::scoped_lock lock(mutex_);
  open(true);
  return change(sql, values);
}

int Store::change(const std::string& sql, const Row& values) {
  const std::scoped_lock lock(mutex_);
  if (!open(false)) return 0;
  backend_->run(sql, values);
  return backend_->changed_rows();
}

void Store::atomically(const std::function<void()>& body) {
  const std::scoped_lock lock(mutex_);
  open(true);
  in_transaction(body);
}

void Store::destroy() {
  if (!home_.url.empty()) change(fmt::format("DROP SCHEMA IF EXISTS {}_{} CASCADE", home_.schema, name_));
}

}  // namespace tarn::catalog
