#include "connectors/event_schema.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "connectors/database.h"
#include "connectors/mysql.h"

namespace tarn::connectors {
namespace {

using Json = nlohmann::json;

Json parse(std::string_view text) {
  constexpr int kMaxDepth = 64;
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kMaxDepth) fail(ErrorKind::Invalid, "its schema nests more than 64 levels deep");
    return true;
  });
}

SourceColumn of(TypePtr type, Spelling spelling = Spelling::Plain) {
  return {.type = std::move(type), .spelling = spelling};
}

SourceColumn connect_column(const Json& field) {
  const TypePtr local = arrow::timestamp(arrow::TimeUnit::MICRO);
  static const std::map<std::string, SourceColumn> logical = {
      {"Date", of(arrow::date32(), Spelling::Days)},
      {"Timestamp", of(local, Spelling::Millis)},
      {"MicroTimestamp", of(local, Spelling::Micros)},
      {"NanoTimestamp", of(local, Spelling::Nanos)},
      {"ZonedTimestamp", of(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), Spelling::PostgresMoment)},
      {"IsoDate", of(arrow::date32())},
      {"IsoTimestamp", of(local)},
      {"Time", of(arrow::utf8(), Spelling::MillisOfDay)},
      {"MicroTime", of(arrow::utf8(), Spelling::MicrosOfDay)},
      {"NanoTime", of(arrow::utf8(), Spelling::NanosOfDay)},
      {"VariableScaleDecimal", of(arrow::utf8(), Spelling::ScaledDecimal)}};
  static const std::map<std::string, SourceColumn> plain = {
      {"boolean", of(arrow::boolean())}, {"int8", of(arrow::int32())},
      {"int16", of(arrow::int32())},     {"int32", of(arrow::int32())},
      {"int64", of(arrow::int64())},     {"float", of(arrow::float32())},
      {"float32", of(arrow::float32())}, {"double", of(arrow::float64())},
      {"float64", of(arrow::float64())}, {"bytes", of(arrow::binary(), Spelling::Base64)}};
  const std::string full_name = field.value("name", "");
  const bool is_standard = full_name.starts_with("io.debezium.") || full_name.starts_with("org.apache.kafka.connect.");
  const std::string name = is_standard ? full_name.substr(full_name.rfind('.') + 1) : "";
  const std::string type = field.value("type", "");
  if (name == "Decimal") {
    const Json& parameters = field.at("parameters");
    const int scale = std::stoi(parameters.value("scale", "0"));
    const int precision = std::stoi(parameters.value("connect.decimal.precision", "38"));
    return {.type = decimal_or_text(precision, scale), .spelling = Spelling::Base64Decimal, .scale = scale};
  }
  if (logical.contains(name)) return logical.at(name);
  if (plain.contains(type)) return plain.at(type);
  if (type == "array") {
    const SourceColumn item = connect_column(field.at("items"));
    if (item.spelling == Spelling::Plain) return of(arrow::list(arrow::field("element", item.type)));
  }
  return of(arrow::utf8());
}

template <class Read>
ColumnsByName reading_schema(const Read& read) {
  try {
    return read();
  } catch (const std::exception& error) {
    fail(ErrorKind::Invalid, "its schema cannot be read: {}", error.what());
  }
}

}  // namespace

ColumnsByName connect_columns(std::string_view schema) {
  return reading_schema([&] {
    const Json parsed = parse(schema);
    const Json* row = &parsed;
    for (const Json& field : parsed.at("fields")) {
      if (field.value("field", "") == "after" && field.contains("fields")) row = &field;
    }
    ColumnsByName columns;
    for (const Json& field : row->at("fields")) columns[field.at("field").get<std::string>()] = connect_column(field);
    return columns;
  });
}

ColumnsByName canal_columns(std::string_view types) {
  return reading_schema([&] {
    ColumnsByName columns;
    const Json parsed = parse(types);
    for (const auto& [name, declared] : parsed.items()) {
      SourceColumn& column = columns[name] = mysql_column(name, declared.get<std::string>());
      if (column.type == arrow::binary()) column.spelling = Spelling::Latin1Bytes;
      if (column.spelling == Spelling::MysqlInstant) column.spelling = Spelling::MysqlMoment;  // In Canal's own zone.
      // Some versions leave a decimal's digits out.
      if (declared == "decimal" || declared == "DECIMAL") column.type = arrow::decimal128(38, 18);
    }
    return columns;
  });
}

}  // namespace tarn::connectors
