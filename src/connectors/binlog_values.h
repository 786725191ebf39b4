// MySQL's binary forms of numbers, times and JSON, as the text that a SELECT gives. Each appends to `out`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/bytes.h"

namespace tarn::connectors {

std::uint64_t read_little(format::ByteReader& in, int bytes);
std::uint64_t read_big(format::ByteReader& in, int bytes);

void read_decimal(format::ByteReader& in, int precision, int scale, std::string& out);
void read_date(format::ByteReader& in, std::string& out);
// `digits` is the column's number of decimals.
void read_datetime(format::ByteReader& in, int digits, std::string& out);
void read_timestamp(format::ByteReader& in, int digits, std::string& out);
void read_time(format::ByteReader& in, int digits, std::string& out);
void read_json(std::string_view bytes, std::string& out);

}  // namespace tarn::connectors
