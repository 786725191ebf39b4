#include "slice/key_columns.h"

#include <arrow/array.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "format/bytes.h"

namespace tarn::slice {
namespace {

using Id = arrow::Type;

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

// Java's Double.compare: -0 is below 0, and NaN above all.
std::uint64_t ordered_bits(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

bool fits_head(const arrow::DataType& type) {
  if (type.id() == Id::DECIMAL128) return static_cast<const arrow::DecimalType&>(type).precision() <= 18;
  return !arrow::is_binary_like(type.id());
}

Pooled<std::uint64_t> encode_heads(const arrow::Array& column) {
  Pooled<std::uint64_t> heads(column.length());
  const auto fill = [&](const auto& encode) {
    for (std::int64_t i = 0; i < column.length(); ++i) heads[i] = encode(i);
  };
  const auto integers = [&](const auto* values, int stride) {
    fill([&](std::int64_t i) { return static_cast<std::uint64_t>(std::int64_t{values[i * stride]}) ^ kSignBit; });
  };
  const arrow::ArrayData& data = *column.data();
  if (column.type_id() == Id::BOOL) {
    fill([&](std::int64_t i) { return static_cast<const arrow::BooleanArray&>(column).Value(i) ? 2 : 1; });
  } else if (column.type_id() == Id::FLOAT) {
    fill([&](std::int64_t i) { return ordered_bits(data.GetValues<float>(1)[i]); });
  } else if (column.type_id() == Id::DOUBLE) {
    fill([&](std::int64_t i) { return ordered_bits(data.GetValues<double>(1)[i]); });
  } else if (column.type_id() == Id::DECIMAL128) {
    integers(data.GetValues<std::int64_t>(1, data.offset * 2), 2);
  } else if (column.type()->byte_width() == 4) {
    integers(data.GetValues<std::int32_t>(1), 1);
  } else {
    integers(data.GetValues<std::int64_t>(1), 1);
  }
  if (column.null_count() > 0) fill([&](std::int64_t i) { return column.IsNull(i) ? 0 : heads[i]; });
  return heads;
}

void put_tail(const arrow::Array& column, std::int64_t row, bool is_last, std::string& out) {
  out += static_cast<char>(column.IsValid(row));
  if (column.IsNull(row)) return;
  if (column.type_id() == Id::DECIMAL128) {
    format::ByteReader halves(static_cast<const arrow::Decimal128Array&>(column).GetView(row));
    const auto low = halves.little<std::uint64_t>();
    format::put_big64(out, halves.little<std::uint64_t>() ^ kSignBit);
    format::put_big64(out, low);
    return;
  }
  const std::string_view text = static_cast<const arrow::BinaryArray&>(column).GetView(row);
  if (is_last) {
    out += text;
    return;
  }
  // Ends with two zeros, and escapes its own, so that a prefix sorts first whatever field follows.
  for (const char c : text) {
    out += c;
    if (c == '\0') out += '\1';
  }
  out.append(2, '\0');
}

int directory_bits(std::size_t count) { return std::min(24, static_cast<int>(std::bit_width(count / 2))); }

// A counting sort into `out`, by the `bits` bits of the hash that follow the first `skipped`.
template <class RowAt>
void distribute(const RowAt& row_at, int skipped, int bits, std::span<HashedRow> out,
                std::vector<std::uint32_t>& ends) {
  const std::size_t mask = (std::size_t{1} << bits) - 1;
  const auto bucket = [&](const HashedRow& row) { return row.hash.prefix(skipped + bits) & mask; };
  ends.assign(mask + 2, 0);
  for (std::uint32_t row = 0; row < out.size(); ++row) ++ends[bucket(row_at(row)) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  for (std::uint32_t row = 0; row < out.size(); ++row) out[ends[bucket(row_at(row))]++] = row_at(row);
}

void sort_nearly_sorted(std::span<HashedRow> rows) {
  std::size_t moves_left = rows.size() * 4;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (!(rows[i].hash < rows[i - 1].hash)) continue;
    const HashedRow row = rows[i];
    std::size_t place = i;
    for (; place > 0 && row.hash < rows[place - 1].hash; --place) rows[place] = rows[place - 1];
    rows[place] = row;
    // Much repeated keys that share a bucket would take quadratic time.
    if (i - place > moves_left) {
      return std::stable_sort(rows.begin(), rows.end(),
                              [](const HashedRow& a, const HashedRow& b) { return a.hash < b.hash; });
    }
    moves_left -= i - place;
  }
}

}  // namespace

KeyHash hash_key(std::string_view key) {
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return {hash.high64, static_cast<std::uint32_t>(hash.low64)};
}

KeyColumns::KeyColumns(const arrow::StringArray& keys, const arrow::ArrayVector& ordering)
    : hashes_(keys.length()), effects_(keys.length(), Effect::Row) {
  for (std::int64_t i = 0; i < keys.length(); ++i) hashes_[i] = hash_key(keys.GetView(i));
  const std::size_t in_head = !ordering.empty() && fits_head(*ordering[0]->type()) ? 1 : 0;
  heads_ = in_head == 1 ? encode_heads(*ordering[0]) : Pooled<std::uint64_t>(size());
  if (ordering.size() == in_head) return;
  std::vector<Pooled<std::uint64_t>> numbers(ordering.size());
  for (std::size_t field = in_head; field < ordering.size(); ++field) {
    if (fits_head(*ordering[field]->type())) numbers[field] = encode_heads(*ordering[field]);
  }
  tail_ends_.resize(size());
  std::string tails;
  for (std::int64_t row = 0; row < keys.length(); ++row) {
    for (std::size_t field = in_head; field < ordering.size(); ++field) {
      if (numbers[field].empty()) {
        put_tail(*ordering[field], row, field + 1 == ordering.size(), tails);
      } else {
        format::put_big64(tails, numbers[field][row]);
      }
    }
    tail_ends_[row] = tails.size();
  }
  tails_.assign(tails.begin(), tails.end());
}

void KeyColumns::reserve(std::size_t rows) {
  hashes_.reserve(rows);
  effects_.reserve(rows);
  heads_.reserve(rows);
}

void KeyColumns::put_by() {
  tarn::put_by(effects_);
  tarn::put_by(heads_);
  tarn::put_by(tail_ends_);
  tarn::put_by(tails_);
  tarn::put_by(hashes_);
}

void KeyColumns::append(KeyHash hash, const Version& version) {
  if (!version.rank.tail.empty() || !tail_ends_.empty()) {
    tail_ends_.resize(size());
    tails_.insert(tails_.end(), version.rank.tail.begin(), version.rank.tail.end());
    tail_ends_.push_back(tails_.size());
  }
  hashes_.push_back(hash);
  effects_.push_back(version.effect);
  heads_.push_back(version.rank.head);
}

void KeyColumns::append(const KeyColumns& other, std::size_t start, std::size_t count) {
  if (!tail_ends_.empty() || !other.tail_ends_.empty()) {
    for (std::size_t row = start; row < start + count; ++row) append(other.hashes_[row], other.version(row));
    return;
  }
  const auto copy = [&](auto& to, const auto& from) {
    to.insert(to.end(), from.data() + start, from.data() + start + count);
  };
  copy(hashes_, other.hashes_);
  copy(effects_, other.effects_);
  copy(heads_, other.heads_);
}

std::string rank_signature(const arrow::DataTypeVector& ordering) {
  std::string signature;
  for (const auto& type : ordering) {
    if (arrow::is_nested(type->id()) || type->id() == Id::FIXED_SIZE_BINARY || type->id() == Id::NA) {
      fail(ErrorKind::Unsupported, "a column of type {} cannot order rows", type->ToString());
    }
    signature += arrow::is_integer(type->id()) ? "integer" : type->ToString();
    signature += ';';
  }
  return signature;
}

Pooled<HashedRow> sort_by_hash(std::span<const KeyHash> hashes) {
  if (hashes.size() >= std::numeric_limits<std::uint32_t>::max()) {
    fail(ErrorKind::Unsupported, "one write takes at most 4 billion rows for a partition");
  }
  // A first pass leaves stretches that fit the processor's cache. It writes to few places at once, as a file needs.
  const int coarse_bits = std::clamp(static_cast<int>(std::bit_width(hashes.size())) - 14, 0, 10);
  Pooled<HashedRow> sorted(hashes.size());
  std::vector<std::uint32_t> ends;
  const auto numbered = [&](std::uint32_t row) { return HashedRow{hashes[row], row}; };
  distribute(numbered, 0, coarse_bits, sorted, ends);
  Pooled<HashedRow> unsorted;
  std::vector<std::uint32_t> fine_ends;
  std::uint32_t start = 0;
  for (const std::uint32_t end : ends) {
    const auto stretch = std::span(sorted).subspan(start, end - start);
    start = end;
    if (stretch.size() < 2) continue;
    unsorted.assign(stretch.begin(), stretch.end());
    // Hashes are uniform, so a second pass leaves buckets of a row or two.
    distribute([&](std::uint32_t row) { return unsorted[row]; }, coarse_bits, directory_bits(stretch.size() * 2),
               stretch, fine_ends);
    sort_nearly_sorted(stretch);
  }
  return sorted;
}

Pooled<KeyHash> distinct_hashes(std::span<const HashedRow> sorted) {
  Pooled<KeyHash> distinct;
  distinct.reserve(sorted.size());
  for (const HashedRow& row : sorted) {
    if (distinct.empty() || distinct.back() != row.hash) distinct.push_back(row.hash);
  }
  return distinct;
}

HashFinder::HashFinder(std::span<const KeyHash> sorted)
    : sorted_(sorted), bits_(directory_bits(sorted.size() * 4)), starts_((std::size_t{1} << bits_) + 1) {
  for (const KeyHash& hash : sorted) ++starts_[hash.prefix(bits_) + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

}  // namespace tarn::slice
