// The numbers that PostgreSQL's pg_type gives its built-in types.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

namespace tarn::oid {

enum : std::uint16_t {
  kBool = 16,
  kBytea = 17,
  kName = 19,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kOid = 26,
  kJson = 114,
  kFloat4 = 700,
  kFloat8 = 701,
  kChar = 1042,
  kVarchar = 1043,
  kDate = 1082,
  kTime = 1083,
  kTimestamp = 1114,
  kTimestampTz = 1184,
  kInterval = 1186,
  kNumeric = 1700,
  kUuid = 2950,
  kJsonb = 3802,
};

// The type of an array of the element; 0 for one that is not above.
constexpr std::uint32_t array_of(std::uint32_t element) {
  constexpr auto kArrays = std::to_array<std::pair<std::uint32_t, std::uint32_t>>(
      {{kBool, 1000}, {kBytea, 1001}, {kInt8, 1016},      {kInt2, 1005},        {kInt4, 1007},     {kText, 1009},
       {kOid, 1028},  {kJson, 199},   {kFloat4, 1021},    {kFloat8, 1022},      {kChar, 1014},     {kVarchar, 1015},
       {kDate, 1182}, {kTime, 1183},  {kTimestamp, 1115}, {kTimestampTz, 1185}, {kInterval, 1187}, {kNumeric, 1231},
       {kUuid, 2951}, {kJsonb, 3807}, {kName, 1003}});
  for (const auto& [plain, array] : kArrays) {
    if (plain == element) return array;
  }
  return 0;
}

}  // namespace tarn::oid
