// Single Avro values as JSON, for the timeline's small records. Rows go through avro_rows.h instead.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "format/avro_schema.h"
#include "format/bytes.h"

namespace tarn::format::avro {

// Unions are unwrapped, and a record's null fields are left out.
nlohmann::json decode_datum(const Type& type, ByteReader& in);
void skip_datum(const Type& type, ByteReader& in);
void encode_datum(const Type& type, const nlohmann::json& value, std::string& out);

bool is_container(std::string_view bytes);

// Container files of one uncompressed record. A field that `record` lacks is written as null.
nlohmann::json read_container(std::string_view bytes);
std::string write_container(std::string_view schema_json, const nlohmann::json& record);

}  // namespace tarn::format::avro
