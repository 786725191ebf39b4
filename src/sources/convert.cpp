#include "sources/convert.h"

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include "base/error.h"
#include "sources/convert_parts.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

using Id = arrow::Type;

ArrayPtr cast(const ArrayPtr& column, const TypePtr& type) {
  if (column->type()->Equals(*type)) return column;
  return unwrap(arrow::compute::Cast(*column, type), ErrorKind::Invalid);
}

[[noreturn]] void mismatch(const arrow::DataType& from, const arrow::DataType& to) {
  fail(ErrorKind::Invalid, "{} values cannot be stored as {}; convert them with --transform", type_name(from),
       type_name(to));
}

bool is_text(Id::type id) { return arrow::is_string(id) || id == Id::STRING_VIEW; }
bool is_bytes(Id::type id) { return arrow::is_binary(id) || id == Id::BINARY_VIEW || id == Id::FIXED_SIZE_BINARY; }
bool is_number(Id::type id) { return arrow::is_numeric(id) || arrow::is_decimal(id); }

// From utf8 or binary, without a copy.
Converted checked_text(const ArrayPtr& column) {
  auto data = column->data()->Copy();
  data->type = arrow::utf8();
  const auto text = std::make_shared<arrow::StringArray>(data);
  Converted result{text};
  if (text->length() == 0 || text->total_values_length() == 0) return result;
  const std::string_view all(reinterpret_cast<const char*>(text->raw_data()) + text->value_offset(0),
                             text->total_values_length());
  if (is_ascii(all)) return result;
  for (std::int64_t row = 0; row < text->length(); ++row) {
    if (text->IsValid(row) && !is_utf8(text->GetView(row))) {
      result.problems.push_back({row, fmt::format("{} is not valid UTF-8", shown(text->GetView(row)))});
    }
  }
  return result;
}

Converted fixed_bytes(const arrow::BinaryArray& bytes, const TypePtr& type) {
  arrow::FixedSizeBinaryBuilder builder(type);
  Converted result;
  for (std::int64_t row = 0; row < bytes.length(); ++row) {
    const bool fits = bytes.IsValid(row) && bytes.value_length(row) == type->byte_width();
    check(fits ? builder.Append(bytes.GetView(row)) : builder.AppendNull());
    if (!fits && bytes.IsValid(row)) {
      result.problems.push_back({row, fmt::format("{} is not {} bytes long", shown(bytes.GetView(row)),  //
                                                  type->byte_width())});
    }
  }
  result.array = unwrap(builder.Finish());
  return result;
}

Converted from_bytes(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  const bool text = is_text(column->type_id());
  const ArrayPtr plain = cast(column, text ? arrow::utf8() : arrow::binary());
  if (type->id() == Id::STRING) return rules.cells == Cells::Typed ? checked_text(plain) : Converted{plain};
  if (type->id() == Id::BINARY) return {cast(plain, type)};
  if (type->id() == Id::FIXED_SIZE_BINARY) return fixed_bytes(static_cast<const arrow::BinaryArray&>(*plain), type);
  if (!text) mismatch(*column->type(), *type);
  const auto& cells = static_cast<const arrow::StringArray&>(*plain);
  return arrow::is_nested(type->id()) ? convert_json(cells, type, rules) : parse_text(cells, type, rules, false);
}

// Slow, but it judges each row by its exact value.
Converted through_text(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  return parse_text(arrow::StringArray(cast(column, arrow::utf8())->data()), type, {.zone = rules.zone}, true);
}

Converted between_numbers(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  const auto from = column->type_id();
  const auto to = type->id();
  // Arrow's safe cast rounds silently between floating point and anything but integers.
  const bool trusted = arrow::is_integer(from) || (arrow::is_decimal(from) && !arrow::is_floating(to)) ||
                       (arrow::is_floating(from) && to == Id::DOUBLE);
  if (trusted) {
    if (auto result = arrow::compute::Cast(*column, type); result.ok()) return {*result};
  }
  return through_text(column, type, rules);
}

Converted from_timestamps(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  const auto& from = static_cast<const arrow::TimestampType&>(*column->type());
  if (type->id() == Id::TIMESTAMP) return convert_times(*column, type, rules.zone);
  if (type->id() == Id::STRING) {
    const auto plain = arrow::timestamp(from.unit(), from.timezone().empty() ? "" : "UTC");
    return {cast(convert_times(*column, plain, rules.zone).array, type)};
  }
  if (type->id() != Id::DATE32) mismatch(from, *type);
  const Converted wall = convert_times(*column, arrow::timestamp(from.unit()), rules.zone);
  Converted result = through_text(wall.array, type, rules);
  result.problems.insert(result.problems.end(), wall.problems.begin(), wall.problems.end());
  return result;
}

Converted from_scalars(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  const auto from = column->type_id();
  const auto to = type->id();
  if (from == Id::TIMESTAMP) return from_timestamps(column, type, rules);
  if (is_number(from) && is_number(to)) return between_numbers(column, type, rules);
  if (arrow::is_time(from) && arrow::is_time(to)) return convert_times(*column, type, rules.zone);
  if (arrow::is_date(from) && to == Id::DATE32) return {cast(column, type)};
  if (arrow::is_date(from) && to == Id::TIMESTAMP) return through_text(column, type, rules);
  if (arrow::is_integer(from) && to == Id::BOOL) return through_text(column, type, rules);
  const bool printable = is_number(from) || from == Id::BOOL || arrow::is_date(from) || arrow::is_time(from);
  if (printable && to == Id::STRING) return {cast(column, type)};
  mismatch(*column->type(), *type);
}

}  // namespace

Converted convert(const ArrayPtr& column, const TypePtr& type, const ConvertRules& rules) {
  const auto from = column->type_id();
  if (rules.cells == Cells::Json && from == Id::STRING) {
    return convert_json(static_cast<const arrow::StringArray&>(*column), type, rules);
  }
  const bool same = column->type()->Equals(*type);
  if (same && from != Id::STRING && !arrow::is_nested(from)) return {column};
  if (from == Id::EXTENSION) return convert(static_cast<const arrow::ExtensionArray&>(*column).storage(), type, rules);
  if (from == Id::DICTIONARY) {
    const auto& encoded = static_cast<const arrow::DictionaryArray&>(*column);
    ArrayPtr values = encoded.dictionary();
    // Arrow cannot take from views, which Polars' categoricals hold.
    if (values->type_id() == Id::STRING_VIEW) values = cast(values, arrow::utf8());
    if (values->type_id() == Id::BINARY_VIEW) values = cast(values, arrow::binary());
    return convert(unwrap(arrow::compute::Take(*values, *encoded.indices())), type, rules);
  }
  if (!same && column->null_count() == column->length())
    return {unwrap(arrow::MakeArrayOfNull(type, column->length()))};
  if (is_text(from) || is_bytes(from)) return from_bytes(column, type, rules);
  if (!arrow::is_nested(from)) return from_scalars(column, type, rules);
  const bool lists = (arrow::is_list(from) || arrow::is_list_view(from)) && type->id() == Id::LIST;
  if (!lists && from != type->id()) mismatch(*column->type(), *type);
  return convert_nested(column, type, rules);
}

}  // namespace tarn::sources
