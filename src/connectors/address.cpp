#include "connectors/address.h"

#include <arrow/util/uri.h>

#include <array>
#include <fstream>
#include <regex>

#include "base/error.h"
#include "base/text.h"

namespace tarn::connectors {
namespace {

constexpr auto kNone = std::string::npos;
constexpr std::size_t kMaxAddressBytes = 4096;

// The last @ counts, since people leave one in a password unescaped, as they do a slash or a question mark.
std::size_t end_of_login(std::string_view url, std::size_t start) {
  const std::size_t first = url.find('@', start);
  const std::size_t query = url.find('?', start);
  const bool is_in_query = query < first && url.find('=', query) < first;
  return first == kNone || is_in_query ? kNone : url.rfind('@', url.find('?', first));
}

// Removes each match, and gives the last one's second group. The first group stays.
std::optional<std::string> cut(std::string& text, const char* pattern) {
  const std::regex expression(pattern, std::regex::icase);
  std::optional<std::string> value;
  for (std::smatch match; std::regex_search(text, match, expression);) {
    value = match.str(2);
    text = match.format("$`$1$'");
  }
  return value;
}

std::optional<std::string> cut_from_url(std::string& url) {
  std::optional<std::string> password;
  const std::size_t start = url.find("://") + 3;
  const std::size_t end = end_of_login(url, start);
  if (const std::size_t colon = url.find(':', start); end != kNone && colon < end) {
    password = url.substr(colon + 1, end - colon - 1);
    url.erase(colon, end - colon);
  }
  if (auto in_query = cut(url, "([?&])password=([^&]*)&?")) password = std::move(in_query);
  if (url.ends_with('?') || url.ends_with('&')) url.pop_back();
  return password ? std::optional(arrow::util::UriUnescape(*password)) : std::nullopt;
}

std::optional<std::string> cut_from_settings(std::string& text, Dialect dialect) {
  const bool is_odbc = dialect == Dialect::Odbc;
  auto value = is_odbc ? cut(text, R"((^|;)\s*(?:pwd|password)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*);?)")
                       : cut(text, R"((^|\s)password\s*=\s*('(?:[^'\\]|\\.)*'|\S*))");
  if (!value) return value;
  if (value->size() > 1 && value->starts_with(is_odbc ? '{' : '\'')) value = value->substr(1, value->size() - 2);
  return std::regex_replace(*value, std::regex(is_odbc ? R"(\}(\}))" : R"(\\(.))"), "$1");
}

}  // namespace

std::optional<Dialect> dialect_named(std::string_view name) {
  const std::string word = lower(name);
  if (word == "postgres" || word == "postgresql") return Dialect::Postgres;
  if (word == "mysql") return Dialect::Mysql;
  if (word == "sqlite" || word == "sqlite3") return Dialect::Sqlite;
  return word == "odbc" ? std::optional(Dialect::Odbc) : std::nullopt;
}

std::string_view to_string(Dialect dialect) {
  static constexpr std::array kNames = {"postgres", "mysql", "sqlite", "odbc"};
  return kNames.at(static_cast<std::size_t>(dialect));
}

Address::Address(Dialect kind, std::string_view given) : dialect(kind), text(given) {
  if (text.size() > kMaxAddressBytes) fail(ErrorKind::Invalid, "an address may have at most 4096 bytes");
  if (dialect == Dialect::Sqlite) return;
  const bool is_url = dialect != Dialect::Odbc && text.find("://") < text.find('=');
  if (dialect == Dialect::Mysql && !is_url)
    fail(ErrorKind::Invalid, "write MySQL's address as mysql://user@host:port/database");
  if (lower(text).find("sslpassword") != std::string::npos)
    fail(ErrorKind::Invalid, "an address is shown and stored, so put sslpassword in a connection service file");
  password = is_url ? cut_from_url(text) : cut_from_settings(text, dialect);
}

Url::Url(std::string_view text) : scheme(lower(text.substr(0, text.find("://")))) {
  std::size_t start = std::min(scheme.size() + 3, text.size());
  if (const std::size_t end = end_of_login(text, start); end != kNone) {
    user = arrow::util::UriUnescape(text.substr(start, end - start));
    start = end + 1;
  }
  const std::size_t mark = std::min(text.find('?', start), text.size());
  const std::size_t slash = std::min(text.find('/', start), mark);
  hosts = text.substr(start, slash - start);
  if (slash < mark) path = arrow::util::UriUnescape(text.substr(slash + 1, mark - slash - 1));
  if (mark + 1 >= text.size()) return;
  for (const std::string& pair : split(text.substr(mark + 1), '&')) {
    const std::size_t equals = pair.find('=');
    query[pair.substr(0, equals)] = equals == kNone ? "" : arrow::util::UriUnescape(pair.substr(equals + 1));
  }
}

std::string read_password(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) fail(ErrorKind::Invalid, "the password file {} is missing, unreadable or empty", path);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace tarn::connectors
