// Writes Parquet files from column chunks that were encoded apart. Row groups can so be encoded in parallel, a file
// is closed by the bytes that it really holds, and a constant or repeated column costs next to nothing.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/parquet_pages.h"
#include "format/thrift.h"
#include "storage/storage.h"

namespace tarn::format {

// One chunk per leaf, in schema order. Only plain and dictionary pages, which every Hudi engine reads.
std::vector<ColumnChunk> encode_chunks(const arrow::Table& rows);

// The same pages as another top-level column of the same type.
ColumnChunk renamed_chunk(ColumnChunk chunk, std::string_view column);

// A whole file of one row group.
std::shared_ptr<arrow::Buffer> encode_file(const arrow::Table& rows);

// The footer of a file with no rows yet, to start any number of writers from.
thrift::Node empty_footer(const std::shared_ptr<arrow::Schema>& schema,
                          const std::map<std::string, std::string>& key_values);

class ParquetWriter {
 public:
  ParquetWriter(std::unique_ptr<storage::OutputFile> file, thrift::Node footer);

  void add_row_group(const std::vector<ColumnChunk>& chunks, std::int64_t rows);
  void close();

  std::int64_t rows() const { return rows_; }
  // Before close(), what it would come to but for the schema.
  std::int64_t size_bytes() const { return size_bytes_ + footer_bytes_; }

 private:
  void append(std::string_view bytes);
  void flush();

  std::unique_ptr<storage::OutputFile> file_;
  thrift::Node footer_;
  std::string pending_;  // Small pieces, gathered into one write.
  std::int64_t rows_ = 0;
  std::int64_t size_bytes_ = 0;
  std::int64_t footer_bytes_ = 0;
};

}  // namespace tarn::format
