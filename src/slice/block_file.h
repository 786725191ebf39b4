// Writes one file of log blocks, each stamped with the same instant. For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/avro_schema.h"
#include "format/log_block.h"
#include "slice/log_checksum.h"
#include "storage/storage.h"

namespace tarn::slice {

// What the rows of a data block look like.
struct BlockLayout {
  format::BlockType type = format::BlockType::Avro;
  std::string schema_json;
  format::avro::TypePtr record;
  bool is_partial = false;
};

class BlockFile {
 public:
  BlockFile(std::string instant, std::unique_ptr<storage::OutputFile> file);

  // One array for each field of the layout, which must outlive this. Rows gather until a block is full.
  void add_rows(const BlockLayout& layout, const arrow::ArrayVector& columns);

  void add_block(format::BlockType type, std::string_view schema_json, std::string_view content);
  void close();

  std::int64_t size_bytes() const { return size_bytes_; }
  std::string checksum() const { return checksum_.text(); }

 private:
  void flush_rows();
  void write(format::BlockType type, format::BlockHeader header, std::string_view prefix, std::string_view content);

  std::string instant_;
  std::unique_ptr<storage::OutputFile> file_;
  const BlockLayout* layout_ = nullptr;  // Of the rows that are gathering.
  std::string avro_rows_;
  arrow::RecordBatchVector parquet_rows_;
  std::size_t pending_rows_ = 0;
  std::int64_t pending_bytes_ = 0;
  std::int64_t size_bytes_ = 0;
  LogChecksum checksum_;
};

}  // namespace tarn::slice
