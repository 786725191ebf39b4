#include "sql/value_text.h"

#include <fmt/format.h>

#include <duckdb/common/vector_operations/vector_operations.hpp>

#include "base/encoding.h"

namespace tarn::sql {
namespace {

using duckdb::idx_t;
using Id = duckdb::LogicalTypeId;
using Texts = std::vector<std::optional<std::string>>;

std::string scalar_json(std::string text, const duckdb::LogicalType& type) {
  const ColumnKind kind = column_kind(type);
  const bool is_finite = kind == ColumnKind::Number && text.find('n') == std::string::npos;
  // DuckDB leaves out the zero of a decimal that has no digits before its point.
  if (is_finite && (text.starts_with('.') || text.starts_with("-."))) text.insert(text.find('.'), "0");
  return is_finite || kind == ColumnKind::Boolean || type.IsJSONType() ? text : quote_json(text);
}

// Before 1972 a zone's offset can have seconds, which DuckDB leaves out, so that its text means another instant.
void add_offset_seconds(std::string& text, std::int64_t time_us) {
  constexpr std::int64_t k1973Us = 94'694'400'000'000;
  const std::size_t minutes = text.find(':');
  if (time_us >= k1973Us || minutes == std::string::npos) return;
  const std::int64_t second = ((time_us % 60'000'000) + 60'000'000) % 60'000'000 / 1'000'000;
  const std::int64_t ahead = (std::stoi(text.substr(minutes + 4, 2)) - second + 60) % 60;
  const std::size_t sign = text.find_last_of("+-");
  if (ahead != 0)
    text += fmt::format("{}:{:02}", sign + 3 == text.size() ? ":00" : "", text[sign] == '+' ? ahead : 60 - ahead);
}

Texts plain_text(duckdb::ClientContext& context, duckdb::Vector& values, idx_t count) {
  duckdb::Vector strings(duckdb::LogicalType::VARCHAR, count);
  duckdb::VectorOperations::Cast(context, values, strings, count);
  strings.Flatten(count);
  Texts texts(count);
  const bool has_zones = values.GetType().id() == Id::TIMESTAMP_TZ;
  if (has_zones) values.Flatten(count);
  for (idx_t i = 0; i < count; ++i) {
    if (duckdb::FlatVector::IsNull(strings, i)) continue;
    std::string& text = texts[i].emplace(duckdb::FlatVector::GetData<duckdb::string_t>(strings)[i].GetString());
    if (has_zones) add_offset_seconds(text, duckdb::FlatVector::GetData<duckdb::timestamp_tz_t>(values)[i].value);
  }
  return texts;
}

Texts struct_json(duckdb::ClientContext& context, duckdb::Vector& values, idx_t count) {
  const bool named = !duckdb::StructType::IsUnnamed(values.GetType());
  std::vector<std::string> members(count);
  const auto& children = duckdb::StructVector::GetEntries(values);
  for (idx_t field = 0; field < children.size(); ++field) {
    const std::string label = named ? quote_json(duckdb::StructType::GetChildName(values.GetType(), field)) + ":" : "";
    const Texts child = to_text(context, *children[field], count, TextStyle::Json);
    for (idx_t i = 0; i < count; ++i)
      members[i].append(field > 0 ? "," : "").append(label).append(child[i].value_or("null"));
  }
  Texts texts(count);
  for (idx_t i = 0; i < count; ++i) {
    if (!duckdb::FlatVector::IsNull(values, i)) texts[i] = named ? "{" + members[i] + "}" : "[" + members[i] + "]";
  }
  return texts;
}

Texts list_json(duckdb::ClientContext& context, duckdb::Vector& values, idx_t count) {
  const bool is_map = values.GetType().id() == Id::MAP;
  const idx_t size = duckdb::ListVector::GetListSize(values);
  duckdb::ListVector::GetEntry(values).Flatten(size);
  const Texts keys = is_map ? to_text(context, duckdb::MapVector::GetKeys(values), size, TextStyle::Plain) : Texts();
  const Texts items =
      to_text(context, is_map ? duckdb::MapVector::GetValues(values) : duckdb::ListVector::GetEntry(values), size,
              TextStyle::Json);
  Texts texts(count);
  for (idx_t i = 0; i < count; ++i) {
    if (duckdb::FlatVector::IsNull(values, i)) continue;
    const duckdb::list_entry_t list = duckdb::ListVector::GetData(values)[i];
    std::string& text = texts[i].emplace(is_map ? "{" : "[");
    for (idx_t item = list.offset; item < list.offset + list.length; ++item) {
      if (item > list.offset) text += ',';
      if (is_map) text += quote_json(keys[item].value_or("")) + ":";
      text += items[item].value_or("null");
    }
    text += is_map ? '}' : ']';
  }
  return texts;
}

}  // namespace

ColumnKind column_kind(const duckdb::LogicalType& type) {
  if (type.id() == Id::BOOLEAN) return ColumnKind::Boolean;
  if (type.IsNumeric()) return ColumnKind::Number;
  return type.IsNested() ? ColumnKind::Nested : ColumnKind::Text;
}

Texts to_text(duckdb::ClientContext& context, duckdb::Vector& values, idx_t count, TextStyle style) {
  if (count == 0) return {};
  if (style == TextStyle::Plain) return plain_text(context, values, count);
  const duckdb::LogicalType& type = values.GetType();
  if (type.id() == Id::ARRAY) {
    duckdb::Vector lists(duckdb::LogicalType::LIST(duckdb::ArrayType::GetChildType(type)), count);
    duckdb::VectorOperations::Cast(context, values, lists, count);
    return to_text(context, lists, count, style);
  }
  values.Flatten(count);
  if (type.id() == Id::STRUCT) return struct_json(context, values, count);
  if (type.id() == Id::LIST || type.id() == Id::MAP) return list_json(context, values, count);
  Texts texts = plain_text(context, values, count);
  for (auto& text : texts) {
    if (text) text = scalar_json(std::move(*text), type);
  }
  return texts;
}

}  // namespace tarn::sql
