#include "sql/postgres/types.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace tarn::sql {
namespace {

using namespace oid;

constexpr auto kTypes = std::to_array<PostgresType>({
    {kBool, 1000, "bool", "boolean", 1, 'B', "BOOLEAN"},
    {kBytea, 1001, "bytea", "bytea", -1, 'U', "BLOB"},
    {kInt8, 1016, "int8", "bigint", 8, 'N', "BIGINT"},
    {kInt2, 1005, "int2", "smallint", 2, 'N', "SMALLINT"},
    {kInt4, 1007, "int4", "integer", 4, 'N', "INTEGER"},
    {kText, 1009, "text", "text", -1, 'S', "VARCHAR"},
    {kOid, 1028, "oid", "oid", 4, 'N', "BIGINT"},
    {kJson, 199, "json", "json", -1, 'U', "JSON"},
    {kFloat4, 1021, "float4", "real", 4, 'N', "FLOAT"},
    {kFloat8, 1022, "float8", "double precision", 8, 'N', "DOUBLE"},
    {kDate, 1182, "date", "date", 4, 'D', "DATE"},
    {kTime, 1183, "time", "time without time zone", 8, 'D', "TIME"},
    {kTimestamp, 1115, "timestamp", "timestamp without time zone", 8, 'D', "TIMESTAMP"},
    {kTimestampTz, 1185, "timestamptz", "timestamp with time zone", 8, 'D', "TIMESTAMP WITH TIME ZONE"},
    {kInterval, 1187, "interval", "interval", 16, 'T', "INTERVAL"},
    {kNumeric, 1231, "numeric", "numeric", -1, 'N', "DECIMAL"},
    {kUuid, 2951, "uuid", "uuid", 16, 'U', "UUID"},
    {kJsonb, 3807, "jsonb", "jsonb", -1, 'U', "JSON"},
    {19, 1003, "name", "name", 64, 'S', "VARCHAR"},
    {1042, 1014, "bpchar", "character", -1, 'S', "VARCHAR"},
    {1043, 1015, "varchar", "character varying", -1, 'S', "VARCHAR"},
});

const PostgresType* find(std::uint32_t number, std::uint32_t PostgresType::* member) {
  const auto* found = std::ranges::find(kTypes, number, member);
  return found == kTypes.end() ? nullptr : found;
}

}  // namespace

std::span<const PostgresType> postgres_types() { return kTypes; }
const PostgresType* postgres_type(std::uint32_t oid) { return find(oid, &PostgresType::oid); }
const PostgresType* element_of(std::uint32_t array_oid) { return find(array_oid, &PostgresType::array_oid); }

PostgresColumn postgres_column(std::string_view own_type) {
  static const std::map<std::string_view, std::uint32_t> kWider = {
      {"TINYINT", kInt2},           {"UTINYINT", kInt2},         {"USMALLINT", kInt4},   {"UINTEGER", kInt8},
      {"UBIGINT", kNumeric},        {"HUGEINT", kNumeric},       {"UHUGEINT", kNumeric}, {"TIMESTAMP_S", kTimestamp},
      {"TIMESTAMP_MS", kTimestamp}, {"TIMESTAMP_NS", kTimestamp}};
  if (own_type.ends_with(']')) {
    const PostgresColumn element = postgres_column(own_type.substr(0, own_type.rfind('[')));
    const PostgresType* type = postgres_type(element.oid);
    if (type == nullptr || element.oid == kJson) return {kJson};
    return {type->array_oid, element.modifier};
  }
  if (own_type.starts_with("STRUCT") || own_type.starts_with("MAP(")) return {kJson};
  if (own_type.starts_with("DECIMAL(")) {
    const auto parts = split(own_type.substr(8, own_type.size() - 9), ',');
    return {kNumeric, ((std::stoi(parts.at(0)) << 16) | std::stoi(parts.at(1))) + 4};
  }
  if (kWider.contains(own_type)) return {kWider.at(own_type)};
  const auto* same = std::ranges::find(kTypes, own_type, &PostgresType::own);
  return {same == kTypes.end() ? std::uint32_t{kText} : same->oid};
}

}  // namespace tarn::sql
