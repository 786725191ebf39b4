// Where a database is, with its password kept apart so that the rest can be shown and stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tarn/options.h"

namespace tarn::connectors {

enum class Dialect : std::uint8_t { Postgres, Mysql, Sqlite, Odbc };

// From a name or URL scheme such as postgres, postgresql or mysql.
std::optional<Dialect> dialect_named(std::string_view name);
std::string_view to_string(Dialect dialect);

struct Address {
  // `given` is a URL, libpq's or ODBC's settings, or SQLite's file.
  Address(Dialect kind, std::string_view given);

  Dialect dialect;
  std::string text;  // Without the password.
  std::optional<std::string> password;
};

struct Url {
  explicit Url(std::string_view text);

  std::string scheme;
  std::string user;
  std::string hosts;
  std::string path;  // Without its first slash.
  Properties query;
};

// The file's first line.
std::string read_password(const std::string& path);

}  // namespace tarn::connectors
