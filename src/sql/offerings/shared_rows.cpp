#include "sql/offerings/shared_rows.h"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "sql/lake_context.h"
#include "sql/statements/request.h"

namespace tarn::sql {
namespace {

using duckdb::LogicalType;
using Id = duckdb::LogicalTypeId;
using Json = nlohmann::ordered_json;

Json field(const std::string& name, Json type) {
  return {{"name", name}, {"type", std::move(type)}, {"nullable", true}, {"metadata", Json::object()}};
}

// Gives Delta's type, and changes `type` to what must be written for it. Stock clients know no timestamp without a
// zone, and what else Delta lacks goes as text.
Json to_delta(LogicalType& type) {
  static const std::map<Id, const char*> kSame = {
      {Id::BOOLEAN, "boolean"}, {Id::TINYINT, "byte"}, {Id::SMALLINT, "short"},
      {Id::INTEGER, "integer"}, {Id::BIGINT, "long"},  {Id::FLOAT, "float"},
      {Id::DOUBLE, "double"},   {Id::BLOB, "binary"},  {Id::DATE, "date"}};
  if (const auto same = kSame.find(type.id()); same != kSame.end()) return same->second;
  switch (type.id()) {
    case Id::DECIMAL:
      return fmt::format("decimal({},{})", duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type));
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_MS:
    case Id::TIMESTAMP_TZ:
      type = LogicalType::TIMESTAMP_TZ;
      return "timestamp";
    case Id::LIST: {
      LogicalType element = duckdb::ListType::GetChildType(type);
      Json list = {{"type", "array"}, {"elementType", to_delta(element)}, {"containsNull", true}};
      type = LogicalType::LIST(element);
      return list;
    }
    case Id::MAP: {
      LogicalType key = duckdb::MapType::KeyType(type);
      LogicalType value = duckdb::MapType::ValueType(type);
      Json map = {
          {"type", "map"}, {"keyType", to_delta(key)}, {"valueType", to_delta(value)}, {"valueContainsNull", true}};
      type = LogicalType::MAP(key, value);
      return map;
    }
    case Id::STRUCT: {
      auto children = duckdb::StructType::GetChildTypes(type);
      Json fields = Json::array();
      for (auto& [name, child] : children) fields.push_back(field(name, to_delta(child)));
      type = LogicalType::STRUCT(children);
      return {{"type", "struct"}, {"fields", fields}};
    }
    default:
      type = LogicalType::VARCHAR;
      return "string";
  }
}

}  // namespace

std::string refresh_rights(Session& session) {
  session.guard().refresh();
  return session.guard().version();
}

SharedShape describe_shared(Session& session, const table::TableName& table) {
  session.start_in(table::kDefaultDatabase, "UTC");
  const std::string from =
      fmt::format("FROM {}.{}.{}", kCatalogName, quote_name(table.database), quote_name(table.name));
  const Reply shape = Request{session, [](const Progress& /*state*/) { return true; }}.run(from + " LIMIT 0");
  std::vector<LogicalType> types = shape->types();
  Json fields = Json::array();
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string& name = shape->columns()[i].name;
    if (name.starts_with("_hoodie_")) continue;
    const LogicalType stored = types[i];
    fields.push_back(field(name, to_delta(types[i])));
    columns.push_back(types[i] == stored
                          ? quote_name(name)
                          : fmt::format("CAST({0} AS {1}) AS {0}", quote_name(name), types[i].ToString()));
  }
  return {Json{{"type", "struct"}, {"fields", fields}}.dump(), fmt::format("SELECT {} {}", join(columns, ", "), from)};
}

std::shared_ptr<Rows> read_shared(Session& session, const SharedShape& shape, const ProgressCallback& progress) {
  return Request{session, progress}.run(shape.query);
}

}  // namespace tarn::sql
