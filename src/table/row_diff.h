// The difference between two versions of some rows.
#pragma once

#include <vector>

#include "table/stored_rows.h"

namespace tarn::table {

// Row numbers. The two lists of updates are in step.
struct RowDiff {
  std::vector<std::uint32_t> deleted;
  std::vector<std::uint32_t> updated_from;
  std::vector<std::uint32_t> updated_to;
  std::vector<std::uint32_t> inserted;
};

// Rows match by key, and a key may repeat. Those with equal values on both sides are left out. Columns are those of
// key_and_data_columns().
RowDiff diff_rows(const KeyedRows& before, const KeyedRows& after);

// These rows, without the record key.
arrow::ArrayVector data_of(const KeyedRows& all, std::span<const std::uint32_t> rows);

}  // namespace tarn::table
