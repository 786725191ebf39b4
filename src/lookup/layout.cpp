#include "lookup/layout.h"

#include <arrow/api.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "format/avro_datum.h"
#include "format/avro_rows.h"
#include "slice/columns.h"
#include "sources/convert.h"
#include "table/row_filter.h"

namespace tarn::lookup {
namespace {

namespace avro = format::avro;

Packed encode(const avro::Type& record, const arrow::ArrayVector& columns) {
  Packed packed;
  avro::encode_rows(record, columns, packed.bytes);
  packed.starts.reserve(columns[0]->length() + 1);
  for (std::size_t at = 0; at < packed.bytes.size(); packed.starts.push_back(at)) {
    std::uint32_t size = 0;
    std::memcpy(&size, packed.bytes.data() + at, sizeof size);
    at += sizeof size + __builtin_bswap32(size);
  }
  return packed;
}

bool spells_number(const arrow::Array& given, std::int64_t row) {
  if (given.type_id() != arrow::Type::STRING) return false;
  const std::string_view text = static_cast<const arrow::StringArray&>(given).GetView(row);
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end();
}

// A number that the column cannot hold is in none of its rows, and becomes null.
slice::ArrayPtr to_key_type(const slice::ArrayPtr& given, const arrow::Field& field) {
  if (given->type()->Equals(field.type())) return given;
  const sources::Converted converted = sources::convert(given, field.type(), {});
  const auto is_number = [](const arrow::DataType& type) {
    return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id());
  };
  for (const sources::Problem& problem : converted.problems) {
    if (!is_number(*field.type()) || !(is_number(*given->type()) || spells_number(*given, problem.row)))
      fail(ErrorKind::Invalid, "key {}, column {}: {}", problem.row + 1, field.name(), problem.reason);
  }
  if (converted.problems.empty()) return converted.array;
  const auto valid = unwrap(arrow::AllocateBitmap(given->length()));
  for (std::int64_t row = 0; row < given->length(); ++row)
    arrow::bit_util::SetBitTo(valid->mutable_data(), row, converted.array->IsValid(row));
  for (const sources::Problem& problem : converted.problems)
    arrow::bit_util::ClearBit(valid->mutable_data(), problem.row);
  const auto data = unwrap(arrow::Concatenate({converted.array}))->data()->Copy();
  data->buffers[0] = valid;
  data->null_count = arrow::kUnknownNullCount;
  return arrow::MakeArray(data);
}

arrow::ArrayVector decode(const avro::Type& record, const std::vector<std::string_view>& rows) {
  std::vector<format::ByteReader> readers;
  readers.reserve(rows.size());
  for (const std::string_view row : rows) readers.emplace_back(row);
  std::vector<int> all(record.fields.size());
  std::iota(all.begin(), all.end(), 0);
  return avro::decode_rows(record, all, readers);
}

}  // namespace

slice::KeyHash identity_of(slice::KeyHash record_key, slice::KeyHash partition) {
  // Not symmetric, as a key may be spelt like a partition. Applied twice, it gives the record key back.
  return {record_key.high ^ std::rotl(+partition.high, 17), record_key.low ^ partition.low};
}

Layout::Layout(const timeline::Snapshot& snapshot, const LookupOptions& options)
    : fingerprint_(snapshot.schema->fingerprint),
      key_type_{.kind = avro::Kind::Record},
      row_type_{.kind = avro::Kind::Record},
      filter_(options.filter) {
  const arrow::Schema& table = *snapshot.schema->data;
  arrow::FieldVector fields;
  const auto place_of = [&](const std::string& name) {
    const int own = slice::find_source(name, table.fields(), {}).index;
    if (own < 0) fail(ErrorKind::Invalid, "{} has no top-level column {}", storage::file_name(snapshot.path), name);
    const auto place = std::ranges::find(columns_, own + timeline::kMetaColumnCount) - columns_.begin();
    if (place == std::ssize(columns_)) {
      columns_.push_back(own + timeline::kMetaColumnCount);
      fields.push_back(table.field(own));
      row_type_.fields.push_back(
          *std::ranges::find(snapshot.schema->file_type->fields, fields.back()->name(), &avro::Field::name));
    }
    return static_cast<int>(place);
  };
  const std::vector<std::string>& by = options.by.empty() ? snapshot.config->key_fields : options.by;
  if (by.empty())
    fail(ErrorKind::Invalid, "{} has no key; name the columns to look up by", storage::file_name(snapshot.path));
  for (const std::string& name : by) {
    const arrow::DataType& type = *fields[place_of(name)]->type();
    if (arrow::is_nested(type.id()) || arrow::is_floating(type.id()))
      fail(ErrorKind::Unsupported, "rows cannot be looked up by {}, which is a {}", name, sources::type_name(type));
  }
  if (columns_.size() < by.size()) fail(ErrorKind::Invalid, "a column to look up by is given twice");
  key_schema_ = arrow::schema(fields);
  key_type_.fields = row_type_.fields;
  arrow::FieldVector answer;
  for (const std::string& name : options.columns.value_or(table.field_names())) {
    const int place = place_of(name);
    if (std::ranges::count(shown_, place) > 0 || equals_ignoring_case(name, kKeyIndexColumn))
      fail(ErrorKind::Invalid, "the answer would have the column {} twice", name);
    shown_.push_back(place);
    answer.push_back(fields[shown_.back()]);
  }
  answer.push_back(arrow::field(kKeyIndexColumn, arrow::int32(), false));
  answer_schema_ = arrow::schema(answer);
  for (const Condition& condition : filter_) {
    filtered_.push_back(place_of(condition.column));
    table::check_condition(condition, fields[filtered_.back()]->type());
  }
}

Packed Layout::pack_keys(const arrow::ArrayVector& key_columns) const { return encode(key_type_, key_columns); }

PackedRows Layout::pack(const arrow::ArrayVector& columns, std::span<const slice::KeyHash> record_keys,
                        const std::string& partition) const {
  PackedRows packed{encode(row_type_, columns)};
  const slice::KeyHash place = slice::hash_key(partition);
  for (const slice::KeyHash key : record_keys) packed.identities.push_back(identity_of(key, place));
  return packed;
}

std::string_view Layout::key_of(std::string_view row) const {
  format::ByteReader reader(row);
  avro::skip_datum(key_type_, reader);
  return row.substr(0, row.size() - reader.remaining());
}

std::shared_ptr<arrow::RecordBatch> Layout::unpack_keys(const std::vector<std::string_view>& keys) const {
  return arrow::RecordBatch::Make(key_schema_, std::ssize(keys), decode(key_type_, keys));
}

Probes Layout::to_probes(const arrow::RecordBatch& keys) const {
  if (keys.num_rows() > std::numeric_limits<std::int32_t>::max()) fail(ErrorKind::Invalid, "too many keys at once");
  const auto by_name = [&](const auto& field) {
    return slice::find_source(field->name(), keys.schema()->fields(), {}).index;
  };
  const bool has_names =
      std::ranges::all_of(key_schema_->fields(), [&](const auto& field) { return by_name(field) >= 0; });
  if (!has_names && keys.num_columns() != key_schema_->num_fields())
    fail(ErrorKind::Invalid, "a key has the columns {}", join(key_schema_->field_names(), ", "));
  Probes probes;
  probes.places.resize(keys.num_rows());
  std::iota(probes.places.begin(), probes.places.end(), 0);
  for (const auto& field : key_schema_->fields()) {
    const int given = has_names ? by_name(field) : static_cast<int>(probes.columns.size());
    const slice::ArrayPtr& column = probes.columns.emplace_back(to_key_type(keys.column(given), *field));
    if (column->null_count() > 0) std::erase_if(probes.places, [&](std::uint32_t row) { return column->IsNull(row); });
  }
  if (std::ssize(probes.places) < keys.num_rows()) {
    for (auto& column : probes.columns) column = slice::take(column, probes.places);
  }
  probes.keys = pack_keys(probes.columns);
  return probes;
}

std::shared_ptr<arrow::RecordBatch> Layout::unpack(const Matches& matches, const Probes& probes) const {
  const arrow::ArrayVector stored = decode(row_type_, matches.rows);
  std::vector<std::int32_t> places(matches.probes.size());
  std::ranges::transform(matches.probes, places.begin(), [&](std::uint32_t probe) { return probes.places[probe]; });

  const auto pick = [&](const std::vector<int>& wanted) {
    arrow::ArrayVector columns;
    for (const int place : wanted) columns.push_back(stored[place]);
    return columns;
  };
  arrow::ArrayVector columns = pick(shown_);
  columns.push_back(
      std::make_shared<arrow::Int32Array>(std::ssize(matches.rows), arrow::Buffer::FromVector(std::move(places))));
  if (!filter_.empty()) {
    const std::vector<std::uint32_t> kept = table::matching_rows(filter_, pick(filtered_));
    for (auto& column : columns) column = slice::take(column, kept);
  }
  return arrow::RecordBatch::Make(answer_schema_, columns.back()->length(), columns);
}

}  // namespace tarn::lookup
