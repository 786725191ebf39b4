#include "table/row_diff.h"

#include <arrow/array.h>
#include <arrow/compare.h>

#include <algorithm>

namespace tarn::table {
namespace {

bool same_values(const KeyedRows& a, std::uint32_t a_row, const KeyedRows& b, std::uint32_t b_row) {
  static const auto kExact = arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false).use_atol(false);
  if (a.keys.version(a_row).rank != b.keys.version(b_row).rank) return false;
  for (std::size_t i = 1; i < a.columns.size(); ++i) {
    if (!arrow::ArrayRangeEquals(*a.columns[i], *b.columns[i], a_row, a_row + 1, b_row, kExact)) return false;
  }
  return true;
}

}  // namespace

RowDiff diff_rows(const KeyedRows& before, const KeyedRows& after) {
  const auto old_rows = slice::sort_by_hash(before.keys.hashes());
  const auto new_rows = slice::sort_by_hash(after.keys.hashes());
  RowDiff diff;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> updates;  // New row first, to sort by.
  std::vector<std::uint32_t> olds;
  auto old_row = old_rows.begin();
  auto new_row = new_rows.begin();
  while (old_row != old_rows.end() || new_row != new_rows.end()) {
    const bool old_is_next = new_row == new_rows.end() || (old_row != old_rows.end() && old_row->hash < new_row->hash);
    const slice::KeyHash key = old_is_next ? old_row->hash : new_row->hash;
    olds.clear();
    for (; old_row != old_rows.end() && old_row->hash == key; ++old_row) olds.push_back(old_row->row);
    const std::size_t earlier_inserts = diff.inserted.size();
    for (; new_row != new_rows.end() && new_row->hash == key; ++new_row) {
      const auto same =
          std::ranges::find_if(olds, [&](auto row) { return same_values(before, row, after, new_row->row); });
      if (same != olds.end()) {
        olds.erase(same);
      } else {
        diff.inserted.push_back(new_row->row);
      }
    }
    for (; !olds.empty() && diff.inserted.size() > earlier_inserts; olds.pop_back(), diff.inserted.pop_back()) {
      updates.emplace_back(diff.inserted.back(), olds.back());
    }
    diff.deleted.insert(diff.deleted.end(), olds.begin(), olds.end());
  }
  std::ranges::sort(diff.deleted);
  std::ranges::sort(diff.inserted);
  std::ranges::sort(updates);
  for (const auto& [to, from] : updates) {
    diff.updated_from.push_back(from);
    diff.updated_to.push_back(to);
  }
  return diff;
}

arrow::ArrayVector data_of(const KeyedRows& all, std::span<const std::uint32_t> rows) {
  arrow::ArrayVector columns;
  for (std::size_t i = 1; i < all.columns.size(); ++i) columns.push_back(slice::take(all.columns[i], rows));
  return columns;
}

}  // namespace tarn::table
