// Encodes the commonest kinds of top-level column, in plain or dictionary pages, at a fraction of Arrow's cost.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string_view>

#include "format/parquet_pages.h"

namespace tarn::format {

// Nothing for a type that it leaves to Arrow's writer.
std::optional<ColumnChunk> encode_flat(const arrow::Field& field, const arrow::ChunkedArray& column);

// An optional string column that holds `value` in every row.
ColumnChunk constant_chunk(std::string_view column, std::string_view value, std::int64_t rows);

}  // namespace tarn::format
