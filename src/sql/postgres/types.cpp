#include "sql/postgres/types.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace tarn::sql {
namespace {

using namespace oid;

constexpr auto kTypes = std::to_array<PostgresType>({
    {kBool, array_of(kBool), "bool", "boolean", 1, 'B', "BOOLEAN"},
    {kBytea, array_of(kBytea), "bytea", "bytea", -1, 'U', "BLOB"},
    {kInt8, array_of(kInt8), "int8", "bigint", 8, 'N', "BIGINT"},
    {kInt2, array_of(kInt2), "int2", "smallint", 2, 'N', "SMALLINT"},
    {kInt4, array_of(kInt4), "int4", "integer", 4, 'N', "INTEGER"},
    {kText, array_of(kText), "text", "text", -1, 'S', "VARCHAR"},
    {kOid, array_of(kOid), "oid", "oid", 4, 'N', "BIGINT"},
    {kJson, array_of(kJson), "json", "json", -1, 'U', "JSON"},
    {kFloat4, array_of(kFloat4), "float4", "real", 4, 'N', "FLOAT"},
    {kFloat8, array_of(kFloat8), "float8", "double precision", 8, 'N', "DOUBLE"},
    {kDate, array_of(kDate), "date", "date", 4, 'D', "DATE"},
    {kTime, array_of(kTime), "time", "time without time zone", 8, 'D', "TIME"},
    {kTimestamp, array_of(kTimestamp), "timestamp", "timestamp without time zone", 8, 'D', "TIMESTAMP"},
    {kTimestampTz, array_of(kTimestampTz), "timestamptz", "timestamp with time zone", 8, 'D',
     "TIMESTAMP WITH TIME ZONE"},
    {kInterval, array_of(kInterval), "interval", "interval", 16, 'T', "INTERVAL"},
    {kNumeric, array_of(kNumeric), "numeric", "numeric", -1, 'N', "DECIMAL"},
    {kUuid, array_of(kUuid), "uuid", "uuid", 16, 'U', "UUID"},
    {kJsonb, array_of(kJsonb), "jsonb", "jsonb", -1, 'U', "JSON"},
    {kName, array_of(kName), "name", "name", 64, 'S', "VARCHAR"},
    {kChar, array_of(kChar), "bpchar", "character", -1, 'S', "VARCHAR"},
    {kVarchar, array_of(kVarchar), "varchar", "character varying", -1, 'S', "VARCHAR"},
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
