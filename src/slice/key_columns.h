// All that a merge needs to know of some rows: for each, its key's hash and its version.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/pooled.h"
#include "slice/merge_rule.h"

namespace tarn::slice {

// 96 bits stand for the key itself: among ten billion keys, the odds of any collision are under one in a billion.
struct [[gnu::packed, gnu::aligned(4)]] KeyHash {
  std::uint64_t high = 0;
  std::uint32_t low = 0;

  bool operator==(const KeyHash& other) const { return high == other.high && low == other.low; }
  bool operator<(const KeyHash& other) const { return high != other.high ? high < other.high : low < other.low; }

  // Its first `bits` bits, of at most 63.
  std::size_t prefix(int bits) const { return (high >> 1) >> (63 - bits); }
};

KeyHash hash_key(std::string_view key);

class KeyColumns {
 public:
  KeyColumns() = default;

  // `ordering` has one array per ordering field. Every effect starts as Row.
  KeyColumns(const arrow::StringArray& keys, const arrow::ArrayVector& ordering);

  std::size_t size() const { return hashes_.size(); }
  const Pooled<KeyHash>& hashes() const { return hashes_; }

  // Its rank points into this object, until that changes or moves.
  Version version(std::size_t row) const {
    if (tail_ends_.empty()) return {{heads_[row], {}}, effects_[row]};
    const std::size_t start = row == 0 ? 0 : tail_ends_[row - 1];
    return {{heads_[row], {tails_.data() + start, tail_ends_[row] - start}}, effects_[row]};
  }

  Effect effect(std::size_t row) const { return effects_[row]; }
  void prefetch(std::size_t row) const { __builtin_prefetch(&heads_[row]); }
  void set_effect(std::size_t row, Effect effect) { effects_[row] = effect; }
  void reserve(std::size_t rows);
  // They will not be needed for some time.
  void put_by();
  void append(KeyHash hash, const Version& version);
  void append(const KeyColumns& other, std::size_t start, std::size_t count);
  void append(const KeyColumns& other) { append(other, 0, other.size()); }

 private:
  Pooled<KeyHash> hashes_;
  Pooled<Effect> effects_;
  Pooled<std::uint64_t> heads_;
  Pooled<std::size_t> tail_ends_;  // Empty while no rank has a tail.
  Pooled<char> tails_;
};

// Whether the first ordering value is null. Every rank is, where there are no ordering fields.
inline bool is_null(const Rank& rank) { return rank.head == 0 && (rank.tail.empty() || rank.tail[0] == '\0'); }

// Ranks of columns with equal signatures compare with each other. Throws Unsupported for a type with no order.
std::string rank_signature(const arrow::DataTypeVector& ordering);

struct HashedRow {
  KeyHash hash;
  std::uint32_t row = 0;
};

// Equal hashes keep their order.
Pooled<HashedRow> sort_by_hash(std::span<const KeyHash> hashes);
Pooled<KeyHash> distinct_hashes(std::span<const HashedRow> sorted);

// Finds a hash among sorted, distinct ones in constant time. Does not own them.
class HashFinder {
 public:
  explicit HashFinder(std::span<const KeyHash> sorted);

  // Its position, or -1.
  std::int64_t find(KeyHash hash) const {
    const std::size_t bucket = hash.prefix(bits_);
    for (std::uint32_t i = starts_[bucket]; i < starts_[bucket + 1]; ++i) {
      if (sorted_[i] == hash) return i;
    }
    return -1;
  }

 private:
  std::span<const KeyHash> sorted_;
  int bits_;
  Pooled<std::uint32_t> starts_;
};

}  // namespace tarn::slice
