#include "sql/errors.h"

#include <duckdb/common/exception.hpp>
#include <duckdb/common/types/value.hpp>

namespace tarn::sql {
namespace {

ErrorKind kind_of(duckdb::ExceptionType type) {
  using Type = duckdb::ExceptionType;
  switch (type) {
    case Type::CATALOG:
      return ErrorKind::NotFound;
    case Type::INTERRUPT:
      return ErrorKind::Cancelled;
    case Type::PERMISSION:
      return ErrorKind::Denied;
    case Type::NOT_IMPLEMENTED:
    case Type::MISSING_EXTENSION:
    case Type::AUTOLOAD:
      return ErrorKind::Unsupported;
    case Type::IO:
    case Type::OUT_OF_MEMORY:
      return ErrorKind::Unavailable;
    case Type::INTERNAL:
    case Type::FATAL:
      return ErrorKind::Internal;
    default:
      return ErrorKind::Invalid;
  }
}

// DuckDB passes exceptions on as JSON, which must be UTF-8; a damaged file can put any bytes into a message.
std::string as_utf8(std::string text) {
  if (duckdb::Value::StringIsValid(text)) return text;
  for (char& c : text) c = (c & 0x80) != 0 ? '?' : c;
  return text;
}

}  // namespace

// Never as an internal or fatal exception, either of which would disable the database for every session.
void throw_to_duckdb(const Error& error) {
  const ErrorContext& context = error.context();
  throw duckdb::Exception({{"tarn_kind", std::to_string(static_cast<int>(error.kind()))},
                           {"tarn_table", as_utf8(context.table)},
                           {"tarn_file", as_utf8(context.file)},
                           {"tarn_line", std::to_string(context.line)},
                           {"tarn_key", as_utf8(context.key)},
                           {"tarn_instant", context.instant},
                           {"tarn_message", as_utf8(error.what())}},
                          duckdb::ExceptionType::EXECUTOR, as_utf8(error.what()));
}

Error from_duckdb(const duckdb::ErrorData& error) {
  auto extra = error.ExtraInfo();
  if (!extra.contains("tarn_kind")) {
    return {kind_of(error.Type()), error.Type() == duckdb::ExceptionType::INTERRUPT ? "cancelled" : error.Message()};
  }
  return {static_cast<ErrorKind>(std::stoi(extra["tarn_kind"])),
          extra["tarn_message"],
          {.table = extra["tarn_table"],
           .file = extra["tarn_file"],
           .line = std::stoll(extra["tarn_line"]),
           .key = extra["tarn_key"],
           .instant = extra["tarn_instant"]}};
}

}  // namespace tarn::sql
