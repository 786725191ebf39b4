#include "server/postgres/session_state.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "sql/postgres/dialect.h"

namespace tarn::server::postgres {
namespace {

constexpr std::array kReported = {
    "server_version", "server_encoding",   "client_encoding",  "DateStyle",
    "IntervalStyle",  "integer_datetimes", "application_name", "standard_conforming_strings"};
// These can be set, and change nothing.
constexpr std::array kIdle = {"application_name",
                              "extra_float_digits",
                              "client_min_messages",
                              "lock_timeout",
                              "idle_in_transaction_session_timeout",
                              "jit",
                              "synchronous_commit",
                              "row_security"};

Properties initial_settings() {
  Properties settings = {{"version", "PostgreSQL 16.4 (tarn " TARN_VERSION ")"},
                         {"server_version", "16.4"},
                         {"server_version_num", "160004"},
                         {"server_encoding", "UTF8"},
                         {"client_encoding", "UTF8"},
                         {"datestyle", "ISO, MDY"},
                         {"intervalstyle", "postgres"},
                         {"integer_datetimes", "on"},
                         {"standard_conforming_strings", "on"},
                         {"bytea_output", "hex"},
                         {"max_identifier_length", "200"},
                         {"statement_timeout", "0"},
                         {"transaction_read_only", "off"},
                         {"default_transaction_read_only", "off"},
                         {"transaction_isolation", "repeatable read"},
                         {"default_transaction_isolation", "repeatable read"}};
  for (const char* name : kIdle) settings[name] = "";
  return settings;
}

std::optional<std::chrono::milliseconds> parse_timeout(const std::string& text) {
  static const std::map<std::string, std::int64_t, std::less<>> kUnitMs = {
      {"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto unit = kUnitMs.find(trim(std::string_view(text).substr(digits)));
  if (digits == 0 || digits > 9 || unit == kUnitMs.end())
    fail(ErrorKind::Invalid, "'{}' is no time such as 500ms or 30s", text);
  const std::chrono::milliseconds timeout(std::stoll(text) * unit->second);
  return timeout.count() == 0 ? std::nullopt : std::optional(timeout);
}

// Whether the modes that are left say READ ONLY or READ WRITE.
std::optional<bool> parse_modes(sql::Parser& parser) {
  std::optional<bool> is_read_only;
  for (; !parser.at_end(); parser.skip()) {
    if (parser.sees("SERIALIZABLE"))
      fail(ErrorKind::Unsupported, "transactions have snapshot isolation, and not SERIALIZABLE");
    if (parser.sees("READ ONLY") || parser.sees("READ WRITE")) is_read_only = parser.sees("READ ONLY");
  }
  return is_read_only;
}

// libpq's `options`: each is `-c name=value` or `--name=value`.
Properties with_options(Properties startup) {
  const auto options = startup.extract("options");
  for (const std::string& word : split(options ? options.mapped() : "", ' ')) {
    if (word.empty() || word == "-c") continue;
    const std::size_t start = word.starts_with('-') ? 2 : 0;
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || equals <= start)
      fail(ErrorKind::Invalid, "'{}' in the connection's options is not name=value", word);
    const std::string name = lower(word.substr(start, equals - start));
    if (name != "timezone" && name != "search_path" && !initial_settings().contains(name))
      fail(ErrorKind::Unsupported, "the connection's option {} is not supported", name);
    startup[name] = word.substr(equals + 1);
  }
  return startup;
}

}  // namespace

SessionState::SessionState(Client& client, Properties startup)
    : client_(&client), startup_(with_options(std::move(startup))) {
  apply_startup();
}

void SessionState::apply_startup() {
  settings_ = initial_settings();
  client_->timeout.reset();
  const auto given = [&](const char* name) { return startup_.contains(name) ? startup_.at(name) : ""; };
  // Clients send their user's name, or `postgres`, when they are given no database.
  const std::string wanted = given("database");
  const auto database = client_->visitor().account.realm.names->find_database(wanted);
  if (!database && !wanted.empty() && wanted != given("user") && wanted != "postgres" && wanted != "tarn")
    fail(ErrorKind::NotFound, "there is no database {}; connect to tarn, or to one that exists", wanted);
  if (database && *database != table::kDefaultDatabase) client_->run("USE " + sql::quote_name(*database));
  for (const auto& [name, value] : startup_) {
    if (lower(name) == "timezone") client_->run("SET TimeZone = " + sql::quote_string(value));
    if (lower(name) == "search_path") client_->run("SET search_path = " + sql::quote_string(value));
    // libpq's programs offer the terminal's encoding, and take the server's.
    if (lower(name) != "client_encoding") set(lower(name), value);
  }
}

void SessionState::discard() {
  if (client_->session().is_in_transaction()) fail(ErrorKind::Invalid, "DISCARD ALL cannot run in a transaction");
  client_->session().discard();
  apply_startup();
}

bool SessionState::takes_only_reads() const {
  return settings_.at("default_transaction_read_only") == "on" && !client_->session().is_in_transaction();
}

bool SessionState::set(const std::string& name, const std::string& value) {
  const auto known = settings_.find(name);
  if (known == settings_.end()) return false;
  if (name == "default_transaction_read_only") {
    const auto yes = {"on", "true", "yes", "1"};
    known->second = std::ranges::count(yes, lower(value)) > 0 ? "on" : "off";
    return true;
  }
  if (name == "statement_timeout") {
    client_->timeout = parse_timeout(value);
  } else if (std::ranges::count(kIdle, name) == 0) {
    if (lower(value).starts_with(lower(known->second.substr(0, 3))) || lower(value) == "default") return true;
    fail(ErrorKind::Unsupported, "{} is always {}", name, known->second);
  }
  known->second = value;
  return true;
}

bool SessionState::run_set(sql::Parser& parser) {
  if (parser.accept("SESSION CHARACTERISTICS AS TRANSACTION")) {
    if (const auto is_read_only = parse_modes(parser))
      settings_["default_transaction_read_only"] = *is_read_only ? "on" : "off";
    return true;
  }
  if (parser.accept("TRANSACTION")) {
    is_read_only_ = parse_modes(parser).value_or(is_read_only_);
    if (is_read_only_ && client_->session().is_in_transaction() && writes_ == 0) restart_transaction();
    return true;
  }
  const bool is_local = !parser.accept("SESSION") && parser.accept("LOCAL");
  if (parser.at_end() || !settings_.contains(lower(parser.peek()->value()))) return false;
  const std::string name = lower(parser.name("a setting"));
  if (!parser.accept("TO")) parser.expect("=");
  const std::string value = parser.atom("a value");
  if (is_local && !client_->session().is_in_transaction()) return true;
  if (is_local) before_local_.try_emplace(name, settings_.at(name));
  return set(name, lower(value) == "default" && name == "statement_timeout" ? "0" : value);
}

void SessionState::restart_transaction() {
  client_->session().roll_back();
  client_->session().begin(is_read_only_);
  has_failed_ = false;
}

std::string SessionState::control_transaction(sql::Parser& parser) {
  sql::Session& session = client_->session();
  if (!has_failed_ && (parser.accept("BEGIN") || parser.accept("START TRANSACTION"))) {
    const bool is_read_only = parse_modes(parser).value_or(settings_.at("default_transaction_read_only") == "on");
    if (session.is_in_transaction()) return "BEGIN";
    session.begin(is_read_only_ = is_read_only);
    writes_ = 0;
    savepoints_.clear();
    return "BEGIN";
  }
  const bool commits = parser.accept("COMMIT") || parser.accept("END");
  if (!commits && !parser.accept("ROLLBACK") && !parser.accept("ABORT")) return "";
  if (!parser.accept("WORK")) parser.accept("TRANSACTION");
  parser.expect_end();
  const bool stands = commits && !std::exchange(has_failed_, false);
  has_failed_ = false;
  for (const auto& [name, value] : std::exchange(before_local_, {})) set(name, value);
  // Whatever becomes of a COMMIT, the transaction is over.
  const std::shared_ptr<void> end(nullptr, [&](void*) { session.roll_back(); });
  if (stands && session.has_uncommitted_writes()) client_->run("COMMIT");
  if (stands) session.commit_temporary_changes();
  return stands ? "COMMIT" : "ROLLBACK";
}

// Drivers wrap reads in savepoints. Undoing only some of a transaction's writes is not supported.
std::string SessionState::control_savepoint(sql::Parser& parser) {
  const bool rolls_back = parser.accept("ROLLBACK TO");
  const bool makes = !rolls_back && !has_failed_ && parser.accept("SAVEPOINT");
  if (!rolls_back && !makes && (has_failed_ || !parser.accept("RELEASE"))) return "";
  if (!makes) parser.accept("SAVEPOINT");
  const std::string name = lower(parser.name("a savepoint"));
  if (!client_->session().is_in_transaction()) fail(ErrorKind::Invalid, "a savepoint needs a transaction");
  if (makes) {
    savepoints_.emplace_back(name, writes_);
    return "SAVEPOINT";
  }
  const auto found =
      std::ranges::find(savepoints_ | std::views::reverse, name, [](const auto& point) { return point.first; });
  if (found == savepoints_.rend()) fail(ErrorKind::NotFound, "there is no savepoint {}", name);
  const std::int64_t writes_before = found->second;
  savepoints_.erase(found.base() - (rolls_back ? 0 : 1), savepoints_.end());
  if (!rolls_back) return "RELEASE";
  if (!has_failed_ && writes_ == writes_before) return "ROLLBACK";
  if (writes_before > 0)
    fail(ErrorKind::Unsupported,
         "a transaction cannot roll back to a savepoint that follows a write; ROLLBACK all of it");
  restart_transaction();
  writes_ = 0;
  return "ROLLBACK";
}

std::string SessionState::query_of(const std::string& statement) const {
  sql::Parser parser(statement);
  if (parser.accept("SHOW") && !parser.at_end()) {
    const std::string name =
        parser.sees("TRANSACTION ISOLATION LEVEL") ? "transaction_isolation" : lower(parser.peek()->value());
    if (settings_.contains(name)) return fmt::format("SELECT {} AS {}", sql::quote_string(settings_.at(name)), name);
    if (name == "timezone" || parser.sees("TIME ZONE")) return R"(SELECT current_setting('TimeZone') AS "TimeZone")";
    if (name == "search_path") return "SELECT current_schema() AS search_path";
  }
  return sql::from_postgres_dialect(statement, settings_);
}

SessionState::Translation SessionState::begin(const std::string& statement) {
  sql::Parser parser(statement);
  if (std::string tag = control_savepoint(parser); !tag.empty()) return {"", tag};
  if (std::string tag = control_transaction(parser); !tag.empty()) return {"", tag};
  if (has_failed_) throw InFailedTransaction();
  if (parser.accept("SET") && run_set(parser)) return {"", "SET"};
  sql::Parser other(statement);
  if (other.accept("RESET") && !other.at_end() &&
      (other.sees("ALL") || settings_.contains(lower(other.peek()->value())))) {
    for (const auto& [name, value] : initial_settings()) {
      if (other.sees("ALL") || other.sees(name)) set(name, settings_[name] = value);
    }
    return {"", "RESET"};
  }
  if (other.sees("UNLISTEN") || other.sees("CLOSE ALL")) return {"", "RESET"};
  return {query_of(statement), ""};
}

char SessionState::status() const {
  if (!client_->session().is_in_transaction()) return 'I';
  return has_failed_ ? 'E' : 'T';
}

Properties SessionState::changed_settings() {
  Properties now = {{"TimeZone", client_->session().time_zone()}};
  for (const char* name : kReported) now[name] = settings_.at(lower(name));
  Properties changed;
  std::ranges::set_difference(now, reported_, std::inserter(changed, changed.end()));
  reported_ = std::move(now);
  return changed;
}

}  // namespace tarn::server::postgres
