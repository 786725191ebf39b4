#include <libpq-fe.h>

#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "catalog/backend.h"

namespace tarn::catalog {
namespace {

using Answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// The catalog's own SQL has no question mark within a string.
std::string translate(std::string sql) {
  int count = 0;
  for (std::size_t at = sql.find('?'); at != std::string::npos; at = sql.find('?', at))
    sql.replace(at, 1, std::isdigit(sql[at + 1]) != 0 ? "$" : fmt::format("${}", ++count));
  constexpr std::string_view kSqlites = " WITHOUT ROWID";
  for (std::size_t at = sql.find(kSqlites); at != std::string::npos; at = sql.find(kSqlites))
    sql.erase(at, kSqlites.size());
  return sql;
}

class Postgres : public Backend {
 public:
  Postgres(const std::string& url, std::string schema)
      : label_(without_password(url)), schema_(std::move(schema)), connection_(nullptr, &PQfinish) {
    const std::array<const char*, 6> names = {"connect_timeout", "fallback_application_name", "tcp_user_timeout",
                                              "dbname",          "client_encoding",           nullptr};
    const std::array<const char*, 6> values = {"10", "tarn", "30000", url.c_str(), "UTF8", nullptr};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) refuse();
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
    checked(PQexec(connection_.get(), ("SET search_path = " + schema_).c_str()));
  }

  std::vector<Store::Row> run(const std::string& sql, const Store::Row& values) override {
    std::vector<const char*> texts;
    for (const std::string& value : values) {
      if (value.find('\0') != std::string::npos) fail(ErrorKind::Invalid, "the catalog cannot hold a zero byte");
      texts.push_back(value.c_str());
    }
    const Answer answer = checked(PQexecParams(connection_.get(), translate(sql).c_str(), std::ssize(texts), nullptr,
                                               texts.data(), nullptr, nullptr, 0));
    changed_ = static_cast<int>(parse_integer(PQcmdTuples(answer.get())).value_or(0));
    std::vector<Store::Row> rows(PQntuples(answer.get()));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int i = 0; i < PQnfields(answer.get()); ++i) rows[row].emplace_back(PQgetvalue(answer.get(), row, i));
    }
    return rows;
  }

  int changed_rows() override { return changed_; }
  void run_script(const std::string& sql) override { checked(PQexec(connection_.get(), translate(sql).c_str())); }
  void begin() override { run_script(fmt::format("BEGIN; SELECT pg_advisory_xact_lock(hashtext('{}'))", schema_)); }

  std::size_t version() override {
    if (run("SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'format'", {schema_}).empty()) return 0;
    return std::stoul(run("SELECT version FROM format", {}).at(0)[0]);
  }

  void set_version(std::size_t version) override {
    if (version > 0) return run_script(fmt::format("UPDATE format SET version = {}", version));
    run_script(
        fmt::format("CREATE SCHEMA IF NOT EXISTS {}; CREATE TABLE format AS SELECT 0 AS version; "
                    "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
                    schema_));
  }

  // The server's last words come before the end of the stream.
  bool is_lost() override { return PQconsumeInput(connection_.get()) == 0 || PQconsumeInput(connection_.get()) == 0; }
  const std::string& label() const override { return label_; }

 private:
  [[noreturn]] void refuse() const {
    fail(ErrorKind::Unavailable, "the catalog in PostgreSQL cannot be used: {}",
         trim(PQerrorMessage(connection_.get())));
  }

  Answer checked(PGresult* result) const {
    Answer answer(result, &PQclear);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) refuse();
    return answer;
  }

  const std::string label_;
  const std::string schema_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
  int changed_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_postgres(const std::string& url, const std::string& schema) {
  return std::make_unique<Postgres>(url, schema);
}

std::string without_password(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                               &PQconninfoFree);
  // libpq's own message would show the password.
  if (!options) fail(ErrorKind::Invalid, "the catalog's address must be a URL such as postgresql://user@host/database");
  std::vector<std::string> settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr || *option->dispchar == '*') continue;
    settings.push_back(
        fmt::format("{}='{}'", option->keyword, join(split(join(split(option->val, '\\'), R"(\\)"), '\''), R"(\')")));
  }
  return join(settings, " ");
}

}  // namespace tarn::catalog
