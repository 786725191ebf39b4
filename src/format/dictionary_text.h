// Arrow's reader is slow to spell out a dictionary of strings, so tarn asks it for the codes and does that itself.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace parquet {
class ColumnChunkMetaData;
class RowGroupReader;
}  // namespace parquet

namespace tarn::format {

// Whether a chunk of a string column is so small that it must consist of codes.
bool is_coded(const parquet::ColumnChunkMetaData& chunk);

// An estimate of a chunk's size in memory, where each of its codes takes the room of a word.
std::int64_t decoded_bytes(parquet::RowGroupReader& group, int leaf);

// A dictionary array as plain strings.
std::shared_ptr<arrow::Array> spell_out(const arrow::Array& coded);

}  // namespace tarn::format
