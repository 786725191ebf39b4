// The types as which PostgreSQL's clients see tarn's.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "connectors/postgres_oids.h"

namespace tarn::sql {

struct PostgresType {
  std::uint32_t oid;
  std::uint32_t array_oid;
  const char* name;
  const char* sql_name;  // As format_type gives it.
  std::int16_t size_bytes;
  char category;
  const char* own;  // What SQL calls it here.
};

std::span<const PostgresType> postgres_types();
// These give null for a number that is not one.
const PostgresType* postgres_type(std::uint32_t oid);
const PostgresType* element_of(std::uint32_t array_oid);

struct PostgresColumn {
  std::uint32_t oid = oid::kText;
  std::int32_t modifier = -1;
};

// A list of plain values is an array, and anything else that nests is JSON.
PostgresColumn postgres_column(std::string_view own_type);

}  // namespace tarn::sql
