// Arrow's reader is slow to spell out a dictionary of strings, so tarn asks it for the codes and does that itself.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace parquet {
class ColumnChunkMetaData;
}

namespace tarn::format {

// Whether a chunk of a string column is so small that it must consist of codes.
bool is_coded(const parquet::ColumnChunkMetaData& chunk);

// A dictionary array as plain strings.
std::shared_ptr<arrow::Array> spell_out(const arrow::Array& coded);

}  // namespace tarn::format
