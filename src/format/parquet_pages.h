// The pages of one Parquet column chunk: their framing, compression, checksums and statistics.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "format/page_compression.h"
#include "format/thrift.h"

namespace tarn::format {

// The pages of one leaf column in one row group.
struct ColumnChunk {
  thrift::Node metadata;  // Its offsets count from the start of `bytes`.
  std::shared_ptr<arrow::Buffer> bytes;
};

class ChunkBuilder {
 public:
  // In the column's plain encoding, but with no length before a string.
  struct Range {
    std::string min;
    std::string max;
  };

  void add_dictionary(std::string_view values, std::int64_t count);
  // After a dictionary, the values are places in that.
  void add_page(std::string_view levels_and_values, std::int64_t rows);
  ColumnChunk finish(std::string_view column, int physical_type, std::int64_t nulls,
                     const std::optional<Range>& range) const;

 private:
  void put_page(int type, thrift::Node details, std::string_view body);

  std::string pages_;
  Effort effort_ = Effort::Usual;
  std::int64_t data_offset_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t uncompressed_bytes_ = 0;
};

thrift::Node column_path(std::string_view column);

// Parquet's mix of repeats and packed bits. Each number has `width` bits, from 1 to 32.
void put_runs(std::string& out, std::span<const std::uint32_t> numbers, int width);
void put_repeat(std::string& out, std::uint32_t number, std::size_t count, int width);
// The definition levels of a top-level column, 1 for a value and 0 for a null. No levels stand for `rows` values.
void put_levels(std::string& out, std::span<const std::uint32_t> levels, std::size_t rows);

}  // namespace tarn::format
