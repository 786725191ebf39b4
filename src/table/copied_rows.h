// Stored rows on their way to another base file.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "slice/slice_reader.h"

namespace tarn::table {

struct CopiedRows {
  CopiedRows() = default;
  CopiedRows(const slice::SliceReader& reader, int part, const timeline::Snapshot& snapshot);
  CopiedRows(arrow::ArrayVector copied, const timeline::Snapshot& snapshot);

  // Where a column of the table's full schema is in `columns`.
  static std::size_t place_of(int column);

  arrow::ArrayVector columns;  // All but the partition path and the file name.
  slice::KeyColumns keys;      // Empty where rows have no keys at all.
  std::vector<std::uint32_t> positions;
  std::int64_t bytes_per_row = 1;
};

// Reads as many of the slice's parts at once as there are threads, and hands them over in order.
void copy_parts(Env& env, const slice::SliceReader& reader, const timeline::Snapshot& snapshot,
                const std::function<void(CopiedRows)>& sink);

}  // namespace tarn::table
