// Encodes new rows as a Parquet row group before their commit or file is known, and decodes them if they turn out to
// belong elsewhere. Immutable and thread safe.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "format/parquet_writer.h"
#include "timeline/snapshot.h"

namespace tarn::slice {

// Columns are the record key and then the table's own.
class RowPacker {
 public:
  explicit RowPacker(const timeline::Snapshot& snapshot);

  std::vector<format::ColumnChunk> pack(arrow::ChunkedArrayVector columns) const;
  arrow::ArrayVector unpack(const std::vector<format::ColumnChunk>& chunks, std::int64_t rows) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  int key_twin_ = -1;  // The column whose pages may serve for the record key too.
};

}  // namespace tarn::slice
