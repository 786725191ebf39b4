#include "connectors/mysql.h"

#include <arrow/type.h>
#include <dlfcn.h>
#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <mariadb/mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
// It needs mysql.h first.
#include <mariadb/mariadb_rpl.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "base/variables.h"

namespace tarn::connectors {
namespace {

// The last lets the server wait while tarn commits.
constexpr const char* kSession =
    "SET time_zone = '+00:00', sql_mode = 'NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES', net_write_timeout = 86400";

// The library's own idea of this is where it was built.
std::string plugin_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&mysql_init), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("plugin");
}

void set_security(MYSQL* connection, Properties query) {
  const auto take = [&](const char* name) {
    auto entry = query.extract(name);
    return entry ? entry.mapped() : std::string();
  };
  const std::string mode = lower(take("ssl-mode"));
  const my_bool verifies = mode == "verify_identity" || mode == "verify_ca" ? 1 : 0;
  const my_bool encrypts = mode == "disabled" ? 0 : 1;
  if (verifies == 0 && encrypts == 1 && !mode.empty() && mode != "preferred" && mode != "required")
    fail(ErrorKind::Invalid, "ssl-mode is one of disabled, preferred, required and verify_identity");
  mysql_optionsv(connection, MYSQL_OPT_SSL_ENFORCE, &encrypts);
  mysql_optionsv(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  for (const auto& [name, option] :
       {std::pair{"ssl-ca", MYSQL_OPT_SSL_CA}, {"ssl-cert", MYSQL_OPT_SSL_CERT}, {"ssl-key", MYSQL_OPT_SSL_KEY}}) {
    if (const std::string path = take(name); !path.empty()) mysql_optionsv(connection, option, path.c_str());
  }
  if (!query.empty()) {
    fail(ErrorKind::Invalid, "MySQL's address takes ssl-mode, ssl-ca, ssl-cert and ssl-key, and not {}",
         query.begin()->first);
  }
}

ErrorKind kind_of(unsigned code) {
  switch (code) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
      return ErrorKind::Denied;
    case 0:
    case ER_CON_COUNT_ERROR:
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case ER_TABLE_DEF_CHANGED:
      return ErrorKind::Unavailable;
    default:
      constexpr unsigned kIdleTooLong = 4031;
      return (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || code == kIdleTooLong ? ErrorKind::Unavailable
                                                                                    : ErrorKind::Invalid;
  }
}

}  // namespace

SourceColumn mysql_column(std::string name, std::string_view declared) {
  const std::string full = lower(declared);
  const std::string type = full.substr(0, full.find_first_of("( "));
  const bool is_unsigned = full.find(" unsigned") != std::string::npos;
  const std::size_t open = full.find('(');
  const auto sizes = split_list(open == std::string::npos ? "" : full.substr(open + 1, full.find(')') - open - 1));
  const auto size = [&](std::size_t i, int fallback) {
    return static_cast<int>(i < sizes.size() ? parse_integer(sizes[i]).value_or(fallback) : fallback);
  };
  const bool is_time = type == "time" || type == "datetime" || type == "timestamp";
  const int scale = type == "decimal" || is_time ? size(is_time ? 0 : 1, 0) : 0;
  const auto of = [&](TypePtr stored, Compares compares, Spelling spelling = Spelling::Plain) {
    return SourceColumn{std::move(name), std::move(stored), spelling, scale, compares};
  };
  if (type == "bigint") return of(is_unsigned ? arrow::decimal128(20, 0) : arrow::int64(), Compares::Fully);
  if (type == "int" || type == "integer") return of(is_unsigned ? arrow::int64() : arrow::int32(), Compares::Fully);
  if (type == "tinyint" || type == "smallint" || type == "mediumint") return of(arrow::int32(), Compares::Fully);
  if (type == "year") return of(arrow::int32(), Compares::Not);
  if (type == "bit") return of(size(0, 1) < 64 ? arrow::int64() : arrow::decimal128(20, 0), Compares::Not);
  if (type == "float") return of(arrow::float32(), Compares::Not);
  if (type == "double") return of(arrow::float64(), sizes.empty() ? Compares::Fully : Compares::Not);
  if (type == "decimal") {
    const TypePtr stored = decimal_or_text(size(0, 10), size(1, 0));
    return of(stored, stored == arrow::utf8() ? Compares::Not : Compares::Fully);
  }
  if (type == "date") return of(arrow::date32(), Compares::Fully, Spelling::MysqlMoment);
  if (type == "datetime" || type == "timestamp") {
    return of(arrow::timestamp(arrow::TimeUnit::MICRO, type == "datetime" ? "" : "UTC"), Compares::Fully,
              type == "datetime" ? Spelling::MysqlMoment : Spelling::MysqlInstant);
  }
  if (type.ends_with("char") || type.ends_with("text")) return of(arrow::utf8(), Compares::Loosely);
  const bool is_text = type == "time" || type == "enum" || type == "set" || type == "json";
  return is_text ? of(arrow::utf8(), Compares::Not) : of(arrow::binary(), Compares::Not, Spelling::RawBytes);
}

Mysql::Mysql(const Address& address)
    : Database(address), connection_(mysql_init(nullptr), mysql_close), result_(nullptr, mysql_free_result) {
  const Url url(address.text);
  MYSQL* connection = connection_.get();
  const std::size_t colon = url.hosts.ends_with(']') ? std::string::npos : url.hosts.rfind(':');
  std::string host = url.hosts.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  const auto port = colon == std::string::npos ? 3306 : parse_integer(url.hosts.substr(colon + 1)).value_or(0);
  if (host.empty() || port <= 0 || port > 65535)
    fail(ErrorKind::Invalid, "write MySQL's address as mysql://user@host:port/database");
  const unsigned timeout_seconds = 10;
  const unsigned protocol = MYSQL_PROTOCOL_TCP;
  const unsigned off = 0;
  mysql_optionsv(connection, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_seconds);
  mysql_optionsv(connection, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_optionsv(connection, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_optionsv(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(connection, MYSQL_PLUGIN_DIR, plugin_folder().c_str());
  set_security(connection, url.query);
  const std::optional<std::string> password = address.password ? address.password : find_variable("MYSQL_PWD");
  if (mysql_real_connect(connection, host.c_str(), url.user.c_str(), password ? password->c_str() : nullptr,
                         url.path.empty() ? nullptr : url.path.c_str(), port, nullptr, 0) == nullptr)
    refuse();
  socket_ = mysql_get_socket(connection);
  // A peer that has vanished is noticed in a minute. The library's read timeout would also end slow queries.
  for (const auto& [level, option, value] : {std::array<int, 3>{SOL_SOCKET, SO_KEEPALIVE, 1},
                                             {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                             {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                             {IPPROTO_TCP, TCP_KEEPCNT, 3}})
    setsockopt(socket_, level, option, &value, sizeof value);
  const auto mode = url.query.find("ssl-mode");
  if (mode != url.query.end() && lower(mode->second) == "required" && mysql_get_ssl_cipher(connection) == nullptr)
    fail(ErrorKind::Denied, "{}: the server does not offer TLS", address.text);
  query(kSession);
}

// Freeing a result reads the rest of it.
Mysql::~Mysql() {
  if (result_) shutdown(socket_, SHUT_RDWR);
}

void Mysql::refuse() const {
  const unsigned code = mysql_errno(connection_.get());
  fail(kind_of(code), "{}: {}", address().text,
       code == 0 ? "the server ended the connection" : mysql_error(connection_.get()));
}

void Mysql::start(const std::string& sql) {
  if (mysql_real_query(connection_.get(), sql.data(), sql.size()) != 0) refuse();
  result_.reset(mysql_use_result(connection_.get()));
}

bool Mysql::next(std::vector<Cell>& row) {
  if (!result_) return false;
  char* const* values = mysql_fetch_row(result_.get());
  if (values == nullptr) {
    if (mysql_errno(connection_.get()) != 0) refuse();
    result_.reset();
    return false;
  }
  const auto* sizes = mysql_fetch_lengths(result_.get());
  row.resize(mysql_num_fields(result_.get()));
  for (std::size_t i = 0; i < row.size(); ++i)
    row[i] = values[i] == nullptr ? Cell() : text_cell({values[i], sizes[i]});
  return true;
}

void Mysql::interrupt() { shutdown(socket_, SHUT_RDWR); }

std::string Mysql::default_schema() { return Url(address().text).path; }

std::vector<TablePath> Mysql::tables() {
  std::vector<TablePath> paths;
  for (const auto& row :
       query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema NOT IN "
             "('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1, 2"))
    paths.push_back({row[0], row[1]});
  return paths;
}

Shape Mysql::describe(const TablePath& table) {
  const std::string is_table =
      fmt::format("table_schema = {} AND table_name = {}", quote_text(table.schema), quote_text(table.name));
  Shape shape{table};
  for (const auto& row :
       query("SELECT column_name, column_type, character_set_name FROM information_schema.columns WHERE " + is_table +
             " ORDER BY ordinal_position")) {
    SourceColumn& column = shape.columns.emplace_back(mysql_column(row[0], row[1]));
    // The log has no padding.
    if (row[1].ends_with(" zerofill")) column.expression = quote_name(row[0]) + " + 0";
    // As text, a FLOAT has only six digits, and a BIT is bytes.
    if (column.type == arrow::float32() || row[1].starts_with("double("))
      column.expression = "CAST(" + quote_name(row[0]) + " AS DOUBLE)";
    if (row[1].starts_with("bit")) column.expression = "CAST(" + quote_name(row[0]) + " AS UNSIGNED)";
  }
  for (const auto& row : query("SELECT column_name FROM information_schema.statistics WHERE " + is_table +
                               " AND index_name = 'PRIMARY' ORDER BY seq_in_index"))
    shape.key.push_back(row[0]);
  return shape;
}

void Mysql::start_stream(const std::string& file, std::uint32_t offset, std::uint32_t server_id) {
  const std::unique_ptr<MARIADB_RPL, void (*)(MARIADB_RPL*)> request(mariadb_rpl_init(connection_.get()),
                                                                     mariadb_rpl_close);
  if (!request) refuse();
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_FILENAME, file.c_str(), file.size());
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_START, static_cast<std::uint64_t>(offset));
  mariadb_rpl_optionsv(request.get(), MARIADB_RPL_SERVER_ID, server_id);
  if (mariadb_rpl_open(request.get()) != 0) refuse();
}

// The library's own parser knows MariaDB's events, and fails on some of MySQL's.
std::string_view Mysql::receive() {
  const auto size = mysql_net_read_packet(connection_.get());
  const auto* bytes = reinterpret_cast<const char*>(connection_->net.read_pos);
  if (size == packet_error || size == 0 || bytes[0] != 0) refuse();
  return {bytes + 1, size - 1};
}

}  // namespace tarn::connectors
