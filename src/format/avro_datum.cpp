#include "format/avro_datum.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tarn::format::avro {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMagic = "Obj\x01";
constexpr std::string_view kSyncMarker = "tarn.avro.record";

template <class T>
const T& pick(const std::vector<T>& choices, ByteReader& in) {
  const auto index = static_cast<std::uint64_t>(in.zigzag());
  if (index >= choices.size()) fail(ErrorKind::Corrupt, "an Avro union or enum has no choice {}", index);
  return choices[index];
}

template <class Visit>
void for_each_item(ByteReader& in, const Visit& visit) {
  while (std::uint64_t count = in.avro_block()) {
    for (; count > 0; --count) visit();
  }
}

// Every record of a table's timeline repeats one of a few schemas.
TypePtr parse_repeated_schema(std::string_view json) {
  thread_local std::string last_json;
  thread_local TypePtr last_type;
  if (!last_type || json != last_json) {
    last_type = parse_schema(json);
    last_json = json;
  }
  return last_type;
}

}  // namespace

void encode_datum(const Type& type, const Json& value, std::string& out) {
  static const Json kNull;
  switch (type.kind) {
    case Kind::Null:
      break;
    case Kind::Boolean:
      out += static_cast<char>(value.get<bool>());
      break;
    case Kind::Int:
    case Kind::Long:
      put_zigzag(out, value.get<std::int64_t>());
      break;
    case Kind::Double:
      put_little(out, value.get<double>());
      break;
    case Kind::String:
      put_avro_bytes(out, value.get_ref<const std::string&>());
      break;
    case Kind::Record:
      for (const auto& field : type.fields) {
        const auto found = value.find(field.name);
        encode_datum(*field.type, found == value.end() ? kNull : *found, out);
      }
      break;
    case Kind::Array:
    case Kind::Map:
      if (!value.empty()) put_zigzag(out, std::ssize(value));
      for (const auto& item : value.items()) {
        if (type.kind == Kind::Map) put_avro_bytes(out, item.key());
        encode_datum(*type.children[0], item.value(), out);
      }
      put_zigzag(out, 0);
      break;
    case Kind::Union: {
      const Optional optional = unpack_optional(type);
      put_zigzag(out, value.is_null() ? optional.null_branch : optional.value_branch);
      if (!value.is_null()) encode_datum(*optional.value, value, out);
      break;
    }
    default:
      fail(ErrorKind::Internal, "timeline records hold no such Avro type");
  }
}

Json decode_datum(const Type& type, ByteReader& in) {
  Json value;
  switch (type.kind) {
    case Kind::Null:
      break;
    case Kind::Boolean:
      return in.byte() != 0;
    case Kind::Int:
    case Kind::Long:
      return in.zigzag();
    case Kind::Float:
      return in.little<float>();
    case Kind::Double:
      return in.little<double>();
    case Kind::Bytes:
    case Kind::String:
      return in.avro_bytes();
    case Kind::Fixed:
      return in.take(type.size_bytes);
    case Kind::Enum:
      return pick(type.symbols, in);
    case Kind::Union:
      return decode_datum(*pick(type.children, in), in);
    case Kind::Record:
      value = Json::object();
      for (const auto& field : type.fields) {
        if (Json member = decode_datum(*field.type, in); !member.is_null()) value[field.name] = std::move(member);
      }
      break;
    case Kind::Array:
      value = Json::array();
      for_each_item(in, [&] { value.push_back(decode_datum(*type.children[0], in)); });
      break;
    case Kind::Map:
      value = Json::object();
      for_each_item(in, [&] {
        const std::string key(in.avro_bytes());
        value[key] = decode_datum(*type.children[0], in);
      });
      break;
  }
  return value;
}

void skip_datum(const Type& type, ByteReader& in) {
  switch (type.kind) {
    case Kind::Null:
      break;
    case Kind::Boolean:
    case Kind::Int:
    case Kind::Long:
    case Kind::Enum:
      in.varint();
      break;
    case Kind::Float:
      in.take(4);
      break;
    case Kind::Double:
      in.take(8);
      break;
    case Kind::Bytes:
    case Kind::String:
      in.avro_bytes();
      break;
    case Kind::Fixed:
      in.take(type.size_bytes);
      break;
    case Kind::Union:
      skip_datum(*pick(type.children, in), in);
      break;
    case Kind::Record:
      for (const auto& field : type.fields) skip_datum(*field.type, in);
      break;
    case Kind::Array:
    case Kind::Map:
      for_each_item(in, [&] {
        if (type.kind == Kind::Map) in.avro_bytes();
        skip_datum(*type.children[0], in);
      });
      break;
  }
}

bool is_container(std::string_view bytes) { return bytes.starts_with(kMagic); }

Json read_container(std::string_view bytes) {
  if (!is_container(bytes)) fail(ErrorKind::Corrupt, "it is not an Avro file");
  ByteReader in(bytes.substr(kMagic.size()));
  std::string_view schema;
  for_each_item(in, [&] {
    const std::string_view key = in.avro_bytes();
    const std::string_view value = in.avro_bytes();
    if (key == "avro.schema") schema = value;
    if (key == "avro.codec" && value != "null") fail(ErrorKind::Unsupported, "it is compressed with {}", value);
  });
  const std::string_view marker = in.take(kSyncMarker.size());
  if (in.zigzag() < 1) fail(ErrorKind::Corrupt, "it holds no record");
  ByteReader block(in.avro_bytes());
  if (in.take(marker.size()) != marker) fail(ErrorKind::Corrupt, "its record does not end where it should");
  return decode_datum(*parse_repeated_schema(schema), block);
}

std::string write_container(std::string_view schema_json, const Json& record) {
  std::string datum;
  encode_datum(*parse_repeated_schema(schema_json), record, datum);
  std::string out(kMagic);
  put_zigzag(out, 1);
  put_avro_bytes(out, "avro.schema");
  put_avro_bytes(out, schema_json);
  put_zigzag(out, 0);
  out += kSyncMarker;
  put_zigzag(out, 1);
  put_avro_bytes(out, datum);
  out += kSyncMarker;
  return out;
}

}  // namespace tarn::format::avro
