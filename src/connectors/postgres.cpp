#include "connectors/postgres.h"

#include <arrow/type.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/postgres_oids.h"

namespace tarn::connectors {
namespace {

constexpr int kChunkRows = 2048;
constexpr std::uint32_t kFirstUserType = 10'000;

// So that values are spelled alike, whatever the server's and the role's own settings.
constexpr const char* kSession =
    "SET DateStyle = ISO; SET TimeZone = UTC; SET IntervalStyle = postgres; SET extra_float_digits = 3; "
    "SET bytea_output = hex; SET standard_conforming_strings = on; SET lc_monetary = 'C'";

using namespace oid;

std::uint32_t element_of(std::uint32_t array) {
  for (const std::uint32_t element : {kBool, kInt2, kInt4, kInt8, kFloat4, kFloat8, kNumeric, kText, kChar, kVarchar,
                                      kDate, kTimestamp, kTimestampTz, kUuid}) {
    if (array_of(element) == array) return element;
  }
  return 0;
}

SourceColumn built_in(std::uint32_t type, std::int32_t modifier) {
  const auto of = [](TypePtr stored, Compares compares, Spelling spelling = Spelling::Plain) {
    return SourceColumn{.type = std::move(stored), .spelling = spelling, .compares = compares};
  };
  switch (type) {
    case kBool:
      return of(arrow::boolean(), Compares::Fully);
    case kBytea:
      return of(arrow::binary(), Compares::Not, Spelling::PostgresBytes);
    case kInt2:
    case kInt4:
      return of(arrow::int32(), Compares::Fully);
    case kInt8:
      return of(arrow::int64(), Compares::Fully);
    case kFloat4:
      return of(arrow::float32(), Compares::Not);
    case kFloat8:
      return of(arrow::float64(), Compares::Fully);
    case kText:
    case kVarchar:
      return of(arrow::utf8(), Compares::FullyAsBytes);
    case kDate:
      return of(arrow::date32(), Compares::Fully, Spelling::PostgresMoment);
    case kTimestamp:
    case kTimestampTz:
      return of(arrow::timestamp(arrow::TimeUnit::MICRO, type == kTimestamp ? "" : "UTC"), Compares::Fully,
                Spelling::PostgresMoment);
    case kNumeric: {
      const TypePtr stored =
          modifier < 4 ? arrow::utf8() : decimal_or_text((modifier - 4) >> 16, (modifier - 4) & 0xFFFF);
      SourceColumn column =
          of(stored, stored == arrow::utf8() ? Compares::Not : Compares::Fully, Spelling::PostgresNumber);
      column.scale = modifier < 4 ? 0 : (modifier - 4) & 0xFFFF;
      return column;
    }
    default:
      if (element_of(type) == 0) return of(arrow::utf8(), Compares::Not);
      return of(arrow::list(arrow::field("element", built_in(element_of(type), modifier).type)), Compares::Not,
                Spelling::PostgresArray);
  }
}

ErrorKind kind_of(std::string_view state) {
  if (state == "42501" || state.starts_with("28")) return ErrorKind::Denied;
  // A lost connection, a deadlock, a lack of resources, an object in use, or a shutdown.
  for (const char* passing : {"08", "40", "53", "55006", "57P"}) {
    if (state.starts_with(passing)) return ErrorKind::Unavailable;
  }
  return state.empty() ? ErrorKind::Unavailable : ErrorKind::Invalid;
}

// libpq gives no code for a failed login.
ErrorKind kind_of_refusal(std::string_view message) {
  const auto has = [&](const char* words) { return message.find(words) != std::string_view::npos; };
  if (has("password") || has("permission denied") || has("pg_hba.conf")) return ErrorKind::Denied;
  return has("does not exist") || has("invalid ") ? ErrorKind::Invalid : ErrorKind::Unavailable;
}

}  // namespace

Postgres::Postgres(const Address& address, bool replicates)
    : Database(address), connection_(nullptr, PQfinish), result_(nullptr, PQclear), message_(nullptr, PQfreemem) {
  // What comes before `dbname` is a default, which the address can replace.
  const std::array names = {
      "connect_timeout", "keepalives_idle", "fallback_application_name",      "dbname", "client_encoding",
      "password",        "replication",     static_cast<const char*>(nullptr)};
  const std::array<const char*, names.size()> values = {"10",
                                                        "30",
                                                        "tarn",
                                                        address.text.c_str(),
                                                        "UTF8",
                                                        address.password ? address.password->c_str() : "",
                                                        replicates ? "database" : "",
                                                        nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string_view message = PQerrorMessage(connection_.get());
    fail(kind_of_refusal(message), "{}: {}", address.text, message.substr(0, message.find('\n')));
  }
  socket_ = PQsocket(connection_.get());
  PQsetNoticeProcessor(connection_.get(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  query(kSession);
}

void Postgres::refuse(const pg_result* result) const {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
  const std::string_view message = primary == nullptr ? PQerrorMessage(connection_.get()) : primary;
  fail(kind_of(state == nullptr ? "" : state), "{}: {}{}{}", address().text,
       message.empty() ? "the server ended the connection" : message.substr(0, message.find('\n')),
       hint == nullptr ? "" : ". ", hint == nullptr ? "" : hint);
}

void Postgres::start(const std::string& sql) {
  result_.reset();
  if (PQsendQuery(connection_.get(), sql.c_str()) == 0) refuse(nullptr);
  PQsetChunkedRowsMode(connection_.get(), kChunkRows);
}

bool Postgres::next(std::vector<Cell>& row) {
  while (!result_ || row_ == PQntuples(result_.get())) {
    result_.reset(PQgetResult(connection_.get()));
    row_ = 0;
    if (!result_) return false;
    if (PQresultStatus(result_.get()) != PGRES_FATAL_ERROR) continue;
    while (PGresult* rest = PQgetResult(connection_.get())) PQclear(rest);
    refuse(result_.get());
  }
  const PGresult* rows = result_.get();
  row.resize(PQnfields(rows));
  for (int i = 0; i < std::ssize(row); ++i) {
    const std::string_view text(PQgetvalue(rows, row_, i), PQgetlength(rows, row_, i));
    row[i] = text.empty() && PQgetisnull(rows, row_, i) != 0 ? Cell() : text_cell(text);
  }
  ++row_;
  return true;
}

void Postgres::interrupt() { shutdown(socket_, SHUT_RDWR); }

std::string Postgres::default_schema() { return value("SELECT current_schema()"); }

std::vector<TablePath> Postgres::tables() {
  std::vector<TablePath> paths;
  for (const auto& row : query("SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                               "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' "
                               "AND nspname <> 'information_schema' ORDER BY 1, 2"))
    paths.push_back({row[0], row[1]});
  return paths;
}

SourceColumn Postgres::column(std::string name, std::uint32_t type, std::int32_t modifier) {
  if (type >= kFirstUserType) {
    if (!types_.contains(type)) {
      const TextRows rows = query(fmt::format("SELECT typbasetype, typtypmod FROM pg_type WHERE oid = {}", type));
      types_[type] = rows.empty()
                         ? TypeFacts()
                         : TypeFacts{static_cast<std::uint32_t>(std::stoul(rows[0][0])), std::stoi(rows[0][1])};
    }
    return column(std::move(name), types_[type].base, types_[type].modifier);
  }
  SourceColumn result = built_in(type, modifier);
  result.name = std::move(name);
  return result;
}

Shape Postgres::describe(const TablePath& table) {
  const TextRows rows =
      query(fmt::format("SELECT attname, atttypid, atttypmod, attgenerated, coalesce(collisdeterministic, true), "
                        "current_setting('server_encoding'), array_position(indkey[0 : indnkeyatts - 1], attnum) "
                        "FROM pg_attribute a LEFT JOIN pg_collation c ON c.oid = attcollation "
                        "LEFT JOIN LATERAL (SELECT indkey::int2[], indnkeyatts FROM pg_index WHERE indrelid = attrelid "
                        "AND (indisreplident OR indisprimary) ORDER BY indisreplident DESC LIMIT 1) i ON true "
                        "WHERE attrelid = to_regclass({}) AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                        quote_text(quote_table(table))));
  Shape shape{table};
  std::map<int, std::string> key;
  for (const auto& row : rows) {
    SourceColumn& added = shape.columns.emplace_back(column(row[0], std::stoul(row[1]), std::stoi(row[2])));
    added.is_generated = !row[3].empty();
    if (added.compares == Compares::FullyAsBytes && row[4] != "t") added.compares = Compares::Loosely;
    if (added.type == arrow::utf8() && row[5] != "UTF8") added.compares = Compares::Not;
    if (!row[6].empty()) key[std::stoi(row[6])] = row[0];
  }
  for (auto& [place, name] : key) shape.key.push_back(std::move(name));
  return shape;
}

void Postgres::start_stream(const std::string& command) {
  result_.reset(PQexec(connection_.get(), command.c_str()));
  if (PQresultStatus(result_.get()) != PGRES_COPY_BOTH) refuse(result_.get());
}

std::string_view Postgres::receive(int wait_ms) {
  for (bool has_waited = false;; has_waited = true) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);
    message_.reset(bytes);
    if (size > 0) return {bytes, static_cast<std::size_t>(size)};
    if (size == -1) result_.reset(PQgetResult(connection_.get()));
    if (size < 0) refuse(size == -1 ? result_.get() : nullptr);
    if (has_waited) return {};
    pollfd readable{socket_, POLLIN, 0};
    poll(&readable, 1, wait_ms);
    if (PQconsumeInput(connection_.get()) == 0) refuse(nullptr);
  }
}

void Postgres::send(std::string_view message) {
  if (PQputCopyData(connection_.get(), message.begin(), static_cast<int>(message.size())) < 0 ||
      PQflush(connection_.get()) < 0)
    refuse(nullptr);
}

}  // namespace tarn::connectors
