#include "slice/block_file.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "base/error.h"
#include "format/avro_rows.h"
#include "format/parquet_writer.h"

namespace tarn::slice {
namespace {

// A block is the unit that readers hold in memory.
constexpr std::int64_t kBlockBytes = 16 << 20;

}  // namespace

BlockFile::BlockFile(std::string instant, std::unique_ptr<storage::OutputFile> file)
    : instant_(std::move(instant)), file_(std::move(file)) {}

void BlockFile::add_rows(const BlockLayout& layout, const arrow::ArrayVector& columns) {
  if (layout_ != &layout) flush_rows();
  layout_ = &layout;
  const std::int64_t rows = columns[0]->length();
  pending_rows_ += rows;
  if (layout.type == format::BlockType::Parquet) {
    const auto schema = parquet_rows_.empty() ? format::avro::to_arrow(*layout.record) : parquet_rows_[0]->schema();
    parquet_rows_.push_back(arrow::RecordBatch::Make(schema, rows, columns));
    pending_bytes_ += unwrap(arrow::util::ReferencedBufferSize(*parquet_rows_.back()));
  } else {
    format::avro::encode_rows(*layout.record, columns, avro_rows_);
    pending_bytes_ = std::ssize(avro_rows_);
  }
  if (pending_bytes_ >= kBlockBytes) flush_rows();
}

void BlockFile::add_block(format::BlockType type, std::string_view schema_json, std::string_view content) {
  flush_rows();
  write(type, {{format::HeaderKey::Schema, schema_json}}, "", content);
}

void BlockFile::close() {
  flush_rows();
  file_->close();
}

void BlockFile::flush_rows() {
  if (pending_rows_ == 0) return;
  format::BlockHeader header = {{format::HeaderKey::Schema, layout_->schema_json}};
  if (layout_->is_partial) header[format::HeaderKey::IsPartial] = "true";
  if (layout_->type == format::BlockType::Parquet) {
    const auto bytes = format::encode_file(*unwrap(arrow::Table::FromRecordBatches(parquet_rows_)));
    write(layout_->type, header, "", std::string_view(*bytes));
  } else {
    write(layout_->type, header, format::avro_content_prefix(pending_rows_), avro_rows_);
  }
  avro_rows_.clear();
  parquet_rows_.clear();
  pending_rows_ = 0;
  pending_bytes_ = 0;
}

void BlockFile::write(format::BlockType type, format::BlockHeader header, std::string_view prefix,
                      std::string_view content) {
  header[format::HeaderKey::Instant] = instant_;
  format::BlockFrame frame = format::frame_block(type, header, prefix.size() + content.size());
  frame.before += prefix;
  for (const std::string_view piece : {std::string_view(frame.before), content, std::string_view(frame.after)}) {
    file_->append(piece);
    checksum_.add(piece);
    size_bytes_ += std::ssize(piece);
  }
}

}  // namespace tarn::slice
