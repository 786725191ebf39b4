#include "sql/statements/type_syntax.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_schema.h"
#include "sources/convert.h"

namespace tarn::sql {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

TypePtr type_at(Parser& parser, int depth);

TypePtr decimal_type(Parser& parser) {
  if (!parser.accept("(")) return arrow::decimal128(10, 0);
  const int precision = parser.number("a precision");
  const int scale = parser.accept(",") ? parser.number("a scale") : 0;
  parser.expect(")");
  if (precision < 1 || precision > 38 || scale > precision) {
    fail(ErrorKind::Invalid, "DECIMAL({},{}) is outside what a table can store (38 digits)", precision, scale);
  }
  return arrow::decimal128(precision, scale);
}

TypePtr plain_type(Parser& parser) {
  const TypePtr instant = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  const TypePtr local = arrow::timestamp(arrow::TimeUnit::MICRO);
  // Longer spellings come before those that they start with.
  const std::vector<std::pair<const char*, TypePtr>> spellings = {
      {"BOOLEAN,BOOL", arrow::boolean()},
      {"INT,INTEGER,SMALLINT,TINYINT,SHORT,BYTE", arrow::int32()},
      {"BIGINT,LONG", arrow::int64()},
      {"FLOAT,REAL", arrow::float32()},
      {"DOUBLE PRECISION,DOUBLE", arrow::float64()},
      {"STRING,TEXT,VARCHAR,CHARACTER VARYING,CHARACTER,CHAR", arrow::utf8()},
      {"BINARY,BLOB,BYTEA", arrow::binary()},
      {"DATE", arrow::date32()},
      {"TIMESTAMP WITHOUT TIME ZONE,TIMESTAMP_NTZ,DATETIME", local},
      {"TIMESTAMP WITH TIME ZONE,TIMESTAMP,TIMESTAMPTZ,TIMESTAMP_LTZ", instant}};
  for (const auto& [names, type] : spellings) {
    if (std::ranges::none_of(split(names, ','), [&](const std::string& name) { return parser.accept(name); })) continue;
    if (type->id() == arrow::Type::STRING && parser.accept("(")) {
      parser.number("a length");
      parser.expect(")");
    }
    if (type->id() == arrow::Type::FLOAT && parser.accept("(")) {
      const int bits = parser.number("a precision");
      parser.expect(")");
      return bits > 24 ? arrow::float64() : type;
    }
    return type;
  }
  if (parser.accept("DECIMAL") || parser.accept("NUMERIC") || parser.accept("DEC")) return decimal_type(parser);
  parser.unexpected("a type that a table can store");
}

TypePtr struct_members(Parser& parser, int depth) {
  arrow::FieldVector fields;
  do {
    const std::string name = parser.name("a field's name");
    parser.accept(":");
    fields.push_back(parse_attributes(parser, arrow::field(name, type_at(parser, depth))));
  } while (parser.accept(","));
  return arrow::struct_(fields);
}

TypePtr map_members(Parser& parser, int depth) {
  if (type_at(parser, depth)->id() != arrow::Type::STRING) fail(ErrorKind::Invalid, "a map's keys must be strings");
  parser.expect(",");
  return arrow::map(arrow::utf8(), type_at(parser, depth));
}

TypePtr list_of(TypePtr item) { return arrow::list(arrow::field("element", std::move(item))); }

TypePtr type_at(Parser& parser, int depth) {
  const auto deepen = [&] {
    if (++depth > format::avro::kMaxNesting)
      fail(ErrorKind::Invalid, "types nest more than {} deep", format::avro::kMaxNesting);
  };
  const bool is_array = parser.accept("ARRAY");
  const bool is_map = !is_array && parser.accept("MAP");
  TypePtr type;
  if (is_array || is_map || parser.accept("STRUCT")) {
    deepen();
    const bool is_round = parser.accept("(");
    if (!is_round) parser.expect("<");
    type = is_array ? list_of(type_at(parser, depth)) : (is_map ? map_members : struct_members)(parser, depth);
    parser.expect(is_round ? ")" : ">");
  } else {
    type = plain_type(parser);
  }
  while (parser.accept("[ ]")) {
    deepen();
    type = list_of(type);
  }
  return type;
}

std::string spell_field(const arrow::Field& field, std::string_view separator);

std::string spell_type(const arrow::DataType& type) {
  if (type.id() == arrow::Type::LIST) return fmt::format("ARRAY<{}>", spell_type(*type.field(0)->type()));
  if (type.id() == arrow::Type::MAP)
    return fmt::format("MAP<STRING, {}>", spell_type(*static_cast<const arrow::MapType&>(type).item_type()));
  if (type.id() != arrow::Type::STRUCT) return sources::type_name(type);
  std::vector<std::string> fields;
  for (const auto& field : type.fields()) fields.push_back(spell_field(*field, ": "));
  return fmt::format("STRUCT<{}>", join(fields, ", "));
}

std::string spell_field(const arrow::Field& field, std::string_view separator) {
  const std::string comment = format::avro::comment_of(field);
  return fmt::format("{}{}{}{}{}", spell_name(field.name()), separator, spell_type(*field.type()),
                     field.nullable() ? "" : " NOT NULL", comment.empty() ? "" : " COMMENT " + quote_string(comment));
}

}  // namespace

TypePtr parse_type(Parser& parser) { return type_at(parser, 0); }

std::shared_ptr<arrow::Field> parse_attributes(Parser& parser, std::shared_ptr<arrow::Field> field) {
  while (true) {
    if (parser.accept("NOT NULL")) {
      field = field->WithNullable(false);
    } else if (parser.accept("COMMENT")) {
      field = format::avro::with_comment(*field, parser.text("a comment in quotes"));
    } else if (!parser.accept("NULL")) {
      return field;
    }
  }
}

std::string spell_column(const arrow::Field& field) { return spell_field(field, " "); }

std::string spell_name(const std::string& name) {
  const std::vector<Token> tokens = tokenize(name);
  const auto constraints = {"PRIMARY", "CONSTRAINT", "UNIQUE", "CHECK", "FOREIGN"};
  if (tokens.size() == 1 && tokens[0].kind == TokenKind::Word && tokens[0].text == name &&
      std::ranges::none_of(constraints, [&](const char* word) { return tokens[0].is(word); }))
    return name;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

}  // namespace tarn::sql
