#include "format/parquet_encoder.h"

#define XXH_INLINE_ALL
#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/type.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "base/error.h"
#include "base/pooled.h"
#include "format/bytes.h"
#include "format/parquet_fields.h"

namespace tarn::format {
namespace {

using Id = arrow::Type;
using Text = std::string_view;

constexpr std::size_t kPageBytes = 512 << 10;
constexpr std::size_t kDictionaryBytes = 1 << 20;

template <class Value>
constexpr bool kIsText = std::is_same_v<Value, Text>;

// By their bits, so that -0.0 and each NaN stay what they are.
template <class Value>
bool is_same(const Value& a, const Value& b) {
  if constexpr (kIsText<Value>) {
    return a == b;
  } else {
    return std::bit_cast<std::array<char, sizeof(Value)>>(a) == std::bit_cast<std::array<char, sizeof(Value)>>(b);
  }
}

template <class Value>
std::uint64_t hash_of(const Value& value) {
  if constexpr (kIsText<Value>) {
    return XXH3_64bits(value.data(), value.size());
  } else {
    return XXH3_64bits(&value, sizeof value);
  }
}

// Most texts differ from both bounds in their first byte.
bool precedes(Text a, Text b) {
  if (a.empty() || b.empty() || a[0] == b[0]) return a < b;
  return static_cast<unsigned char>(a[0]) < static_cast<unsigned char>(b[0]);
}

template <class Value>
class Encoder {
 public:
  // `width` is a value's size in the file, if that is fixed.
  Encoder(const arrow::Field& field, const arrow::ChunkedArray& column, int width)
      : field_(field), rows_(column.length()), width_(width) {
    if (column.null_count() > 0 && !field.nullable())
      fail(ErrorKind::Invalid, "column {}: a required value is null", field.name());
    values_.resize(rows_ - column.null_count());
    Value* next = values_.data();
    for (const auto& piece : column.chunks()) {
      if (piece->length() == 0) continue;
      const auto value_at = reader_of(*piece->data());
      if (column.null_count() == 0) {
        for (std::int64_t row = 0, rows = piece->length(); row < rows; ++row) *next++ = value_at(row);
        continue;
      }
      for (std::int64_t row = 0; row < piece->length(); ++row) {
        if (levels_.emplace_back(piece->IsValid(row) ? 1 : 0) == 1) *next++ = value_at(row);
      }
    }
  }

  ColumnChunk encode(int physical_type) {
    ChunkBuilder chunk;
    std::string page;
    const bool has_dictionary = try_dictionary();
    if (has_dictionary) {
      put_plain(page, distinct_);
      chunk.add_dictionary(page, std::ssize(distinct_));
    }
    const int bits = std::max(1, static_cast<int>(std::bit_width(distinct_.size() - 1)));
    for (std::size_t row = 0, value = 0; row < rows_;) {
      const auto [rows, values] = has_dictionary ? std::pair(rows_, values_.size()) : next_page(row, value);
      page.clear();
      if (field_.nullable())
        put_levels(page, std::span(levels_).subspan(levels_.empty() ? 0 : row, levels_.empty() ? 0 : rows), rows);
      if (has_dictionary) {
        put_runs(page += static_cast<char>(bits), codes_, bits);
      } else {
        put_plain(page, std::span(values_).subspan(value, values));
      }
      chunk.add_page(page, static_cast<std::int64_t>(rows));
      row += rows;
      value += values;
    }
    return chunk.finish(field_.name(), physical_type, static_cast<std::int64_t>(rows_ - values_.size()),
                        range_of(has_dictionary ? distinct_ : values_));
  }

 private:
  static auto reader_of(const arrow::ArrayData& data) {
    if constexpr (kIsText<Value>) {
      return [offsets = data.GetValues<std::int32_t>(1), bytes = data.GetValues<char>(2, 0)](std::int64_t row) {
        return Text(bytes + offsets[row], offsets[row + 1] - offsets[row]);
      };
    } else {
      return [bytes = data.GetValues<char>(1, data.offset * sizeof(Value))](std::int64_t row) {
        Value value{};
        std::memcpy(&value, bytes + (row * sizeof(Value)), sizeof value);
        return value;
      };
    }
  }

  std::size_t size_of(const Value& value) const {
    if constexpr (kIsText<Value>) return value.size() + 4;
    return width_;
  }

  // It pays where each value comes four times or more.
  bool try_dictionary() {
    constexpr std::size_t kSample = 2048;
    const std::size_t most = values_.size() / 4;
    if (most < 8) return false;
    std::vector<std::uint32_t> slots(std::bit_ceil(most * 2 + 2));
    const std::size_t mask = slots.size() - 1;
    std::size_t size_bytes = 0;
    codes_.reserve(values_.size());
    for (const Value& value : values_) {
      if (codes_.size() > 1 && codes_.back() == codes_.end()[-2] && is_same(value, distinct_[codes_.back()])) {
        codes_.push_back(std::uint32_t{codes_.back()});
        continue;
      }
      std::size_t slot = hash_of(value) & mask;
      while (slots[slot] != 0 && !is_same(distinct_[slots[slot] - 1], value)) slot = (slot + 1) & mask;
      if (slots[slot] == 0) {
        distinct_.push_back(value);
        slots[slot] = distinct_.size();
        size_bytes += size_of(value);
        // Among `most` values drawn at random, a sample would have had at least twice as many repeats.
        const bool is_hopeless =
            distinct_.size() == kSample && (codes_.size() + 1 - kSample) * most * 4 < kSample * kSample;
        if (is_hopeless || distinct_.size() > most || size_bytes > kDictionaryBytes) return false;
      }
      codes_.push_back(slots[slot] - 1);
    }
    return true;
  }

  // Its rows and its values.
  std::pair<std::size_t, std::size_t> next_page(std::size_t first_row, std::size_t first_value) const {
    std::size_t values = 0;
    if constexpr (kIsText<Value>) {
      for (std::size_t size_bytes = 0; first_value + values < values_.size() && size_bytes < kPageBytes; ++values)
        size_bytes += size_of(values_[first_value + values]);
    } else {
      values = std::min(values_.size() - first_value, kPageBytes / width_);
    }
    if (first_value + values == values_.size()) return {rows_ - first_row, values};
    if (levels_.empty()) return {values, values};
    std::size_t rows = 0;
    for (std::size_t seen = 0; seen < values; ++rows) seen += levels_[first_row + rows];
    return {rows, values};
  }

  void put_plain(std::string& out, std::span<const Value> values) const {
    if constexpr (kIsText<Value> || std::is_same_v<Value, Int128>) {
      const std::size_t start = out.size();
      std::size_t end = start;
      for (const Value& value : values) end += size_of(value);
      out.resize(end + sizeof(Int128));
      char* at = out.data() + start;
      for (const Value& value : values) at = write_value(at, value);
      out.resize(end);
    } else {
      out.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    }
  }

  static char* write_value(char* at, Text value) {
    const auto size_bytes = static_cast<std::uint32_t>(value.size());
    std::memcpy(at, &size_bytes, 4);
    return std::ranges::copy(value, at + 4).out;
  }

  // Writes 16 bytes, of which the next value overwrites those past the width.
  char* write_value(char* at, Int128 value) const {
    const auto top = static_cast<unsigned __int128>(value) << (128 - (8 * width_));
    const std::array big = {__builtin_bswap64(static_cast<std::uint64_t>(top >> 64)),
                            __builtin_bswap64(static_cast<std::uint64_t>(top))};
    std::memcpy(at, big.data(), sizeof big);
    return at + width_;
  }

  std::optional<ChunkBuilder::Range> range_of(std::span<const Value> values) const {
    if constexpr (std::is_floating_point_v<Value>) {
      // A reader that ranks NaN above every number would skip it by these bounds.
      if (std::ranges::any_of(values, [](Value value) { return std::isnan(value); })) return std::nullopt;
    }
    if (values.empty()) return std::nullopt;
    Value min = values[0];
    Value max = values[0];
    if constexpr (kIsText<Value>) {
      for (const Text value : values) {
        if (precedes(value, min)) min = value;
        if (precedes(max, value)) max = value;
      }
      return ChunkBuilder::Range{std::string(min), std::string(max)};
    } else {
      for (const Value value : values) {
        min = std::min(min, value);
        max = std::max(max, value);
      }
      if constexpr (std::is_floating_point_v<Value>) {
        min = min == 0 ? -Value{0} : min;
        max = max == 0 ? Value{0} : max;
      }
      ChunkBuilder::Range range;
      put_plain(range.min, {&min, 1});
      put_plain(range.max, {&max, 1});
      return range;
    }
  }

  const arrow::Field& field_;
  const std::size_t rows_;
  const std::size_t width_;
  Pooled<Value> values_;          // Without the nulls.
  Pooled<std::uint32_t> levels_;  // Empty if there is no null.
  Pooled<Value> distinct_;
  Pooled<std::uint32_t> codes_;
};

template <class Value>
ColumnChunk encode_as(const arrow::Field& field, const arrow::ChunkedArray& column, int physical_type,
                      int width = sizeof(Value)) {
  return Encoder<Value>(field, column, width).encode(physical_type);
}

}  // namespace

std::optional<ColumnChunk> encode_flat(const arrow::Field& field, const arrow::ChunkedArray& column) {
  switch (field.type()->id()) {
    case Id::INT32:
    case Id::DATE32:
      return encode_as<std::int32_t>(field, column, pq::kInt32Type);
    case Id::INT64:
    case Id::TIMESTAMP:
      return encode_as<std::int64_t>(field, column, pq::kInt64Type);
    case Id::FLOAT:
      return encode_as<float>(field, column, pq::kFloatType);
    case Id::DOUBLE:
      return encode_as<double>(field, column, pq::kDoubleType);
    case Id::STRING:
    case Id::BINARY:
      return encode_as<Text>(field, column, pq::kByteArrayType);
    case Id::DECIMAL128:
      return encode_as<Int128>(
          field, column, pq::kFixedType,
          arrow::DecimalType::DecimalSize(static_cast<const arrow::DecimalType&>(*field.type()).precision()));
    default:
      return std::nullopt;
  }
}

ColumnChunk constant_chunk(std::string_view column, std::string_view value, std::int64_t rows) {
  ChunkBuilder chunk;
  std::string page;
  put_little<std::uint32_t>(page, value.size());
  chunk.add_dictionary(page += value, 1);
  page.clear();
  put_levels(page, {}, rows);
  put_repeat(page += '\1', 0, rows, 1);
  chunk.add_page(page, rows);
  return chunk.finish(column, pq::kByteArrayType, 0, {{std::string(value), std::string(value)}});
}

}  // namespace tarn::format
