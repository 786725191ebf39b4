// Writes base files: Parquet or ORC, with Hudi's meta columns.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/orc_writer.h"
#include "format/parquet_writer.h"
#include "slice/row_packer.h"
#include "timeline/file_name.h"
#include "timeline/snapshot.h"

namespace tarn::slice {

// A row group that belongs to no file yet.
struct EncodedRows {
  std::int64_t rows = 0;
  std::vector<format::ColumnChunk> chunks;  // All but the partition path and the file name.
  arrow::ArrayVector columns;               // In their place, for ORC, which is encoded as it is written.

  std::int64_t size_bytes() const;
};

// Serves all the files of one commit. Immutable and thread safe.
class BaseEncoder {
 public:
  BaseEncoder(const timeline::Snapshot& snapshot, std::string instant, std::string token = timeline::kPlainToken);

  // The columns are the record key and then the table's own. Rows that a rewrite copies keep their stamps, so for a
  // rewrite the commit time and sequence number come first.
  EncodedRows encode(arrow::ChunkedArrayVector columns) const;
  // Makes new rows, as a RowPacker left them, those of this commit.
  EncodedRows stamp(std::vector<format::ColumnChunk> packed, std::int64_t rows) const;

  const std::string& instant() const { return instant_; }
  const std::string& sequence_number() const { return sequence_number_; }
  std::string file_name(const std::string& file_id) const;

 private:
  friend class BaseWriter;

  std::shared_ptr<arrow::Schema> schema_;
  std::string avro_schema_;
  bool is_orc_;
  std::string instant_;
  std::string token_;
  std::string sequence_number_;
  RowPacker packer_;
  format::thrift::Node footer_;
};

class BaseWriter {
 public:
  BaseWriter(const BaseEncoder& encoder, std::unique_ptr<storage::OutputFile> file, std::string partition,
             std::string file_name);

  void add(EncodedRows rows);
  void close() { orc_ ? orc_->close() : parquet_->close(); }
  std::int64_t rows() const { return rows_; }
  std::int64_t size_bytes() const { return orc_ ? orc_->size_bytes() : parquet_->size_bytes(); }

 private:
  std::optional<format::ParquetWriter> parquet_;
  std::optional<format::OrcWriter> orc_;
  std::int64_t rows_ = 0;
  std::string partition_;
  std::string file_name_;
};

}  // namespace tarn::slice
