#include "format/parquet_writer.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/properties.h>

#include "base/error.h"
#include "format/parquet_encoder.h"
#include "format/parquet_fields.h"

namespace tarn::format {
namespace {

using thrift::Node;

constexpr std::string_view kMagic = "PAR1";

// Building a dictionary only to abandon it is the dearest part of writing a column, so a sample decides.
bool repeats_enough(const arrow::ChunkedArray& column) {
  constexpr std::int64_t kSampleRows = 1024;
  if (arrow::is_nested(column.type()->id())) return true;
  if (column.length() < 64 || column.type()->id() == arrow::Type::BOOL) return false;
  const auto sample = column.Slice(0, kSampleRows);
  return unwrap(arrow::compute::Unique(sample))->length() * 4 <= sample->length() * 3;
}

std::shared_ptr<arrow::Buffer> write_in_memory(const arrow::Table& rows,
                                               const std::map<std::string, std::string>& key_values) {
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::ZSTD)->compression_level(1)->enable_page_checksum();
  properties.disable_write_page_index()->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  properties.max_row_group_length(rows.num_rows() + 1)->write_batch_size(8192);
  std::int64_t expected_bytes = 4096;
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (!repeats_enough(*rows.column(i))) properties.disable_dictionary(rows.field(i)->name());
    expected_bytes += rows.num_rows() * 8;
  }
  const auto sink = unwrap(arrow::io::BufferOutputStream::Create(expected_bytes));
  const auto writer =
      unwrap(parquet::arrow::FileWriter::Open(*rows.schema(), arrow::default_memory_pool(), sink, properties.build()));
  for (const auto& [key, value] : key_values) {
    check(writer->AddKeyValueMetadata(arrow::key_value_metadata({key}, {value})));
  }
  if (rows.num_rows() > 0) check(writer->WriteTable(rows, rows.num_rows()));
  check(writer->Close());
  return unwrap(sink->Finish());
}

Node footer_of(std::string_view file) {
  const auto size_bytes = ByteReader(file.substr(file.size() - 8)).little<std::uint32_t>();
  ByteReader in(file.substr(file.size() - 8 - size_bytes, size_bytes));
  return thrift::read_struct(in);
}

void shift_offsets(Node& metadata, std::int64_t distance) {
  for (const int field : {pq::column::kDataOffset, pq::column::kDictionaryOffset}) {
    if (Node* offset = metadata.find(field)) offset->number += distance;
  }
}

// For the types that tarn's own encoder leaves out.
void encode_by_arrow(const arrow::Table& rows, std::vector<ColumnChunk>& chunks) {
  const auto file = write_in_memory(rows, {});
  Node footer = footer_of(std::string_view(*file));
  for (Node& chunk : footer.at(pq::file::kRowGroups).children.at(0).at(pq::group::kColumns).children) {
    Node& metadata = chunk.at(pq::chunk::kMetadata);
    const Node* dictionary = metadata.find(pq::column::kDictionaryOffset);
    const std::int64_t start = (dictionary != nullptr ? *dictionary : metadata.at(pq::column::kDataOffset)).number;
    shift_offsets(metadata, -start);
    auto bytes = unwrap(file->CopySlice(start, metadata.at(pq::column::kCompressedBytes).number));
    chunks.push_back({std::move(metadata), std::move(bytes)});
  }
}

}  // namespace

std::shared_ptr<arrow::Buffer> encode_file(const arrow::Table& rows) { return write_in_memory(rows, {}); }

std::vector<ColumnChunk> encode_chunks(const arrow::Table& rows) {
  std::vector<ColumnChunk> chunks;
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (auto chunk = encode_flat(*rows.field(i), *rows.column(i))) {
      chunks.push_back(std::move(*chunk));
    } else {
      encode_by_arrow(*unwrap(rows.SelectColumns({i})), chunks);
    }
  }
  return chunks;
}

ColumnChunk renamed_chunk(ColumnChunk chunk, std::string_view column) {
  chunk.metadata.set(column_path(column));
  return chunk;
}

Node empty_footer(const std::shared_ptr<arrow::Schema>& schema, const std::map<std::string, std::string>& key_values) {
  Node footer = footer_of(std::string_view(*write_in_memory(*unwrap(arrow::Table::MakeEmpty(schema)), key_values)));
  footer.set(thrift::list(pq::file::kRowGroups, thrift::Type::Struct, {}));
  return footer;
}

ParquetWriter::ParquetWriter(std::unique_ptr<storage::OutputFile> file, Node footer)
    : file_(std::move(file)), footer_(std::move(footer)) {
  append(kMagic);
}

void ParquetWriter::add_row_group(const std::vector<ColumnChunk>& chunks, std::int64_t rows) {
  const std::int64_t start = size_bytes_;
  std::int64_t uncompressed_bytes = 0;
  std::vector<Node> columns;
  for (const ColumnChunk& chunk : chunks) {
    Node metadata = chunk.metadata;
    shift_offsets(metadata, size_bytes_);
    uncompressed_bytes += metadata.at(pq::column::kUncompressedBytes).number;
    columns.push_back(thrift::structure(0, {thrift::i64(pq::chunk::kFileOffset, 0)}));
    columns.back().set(std::move(metadata));
    append(std::string_view(*chunk.bytes));
  }
  Node group = thrift::structure(
      0, {thrift::i64(pq::group::kTotalBytes, uncompressed_bytes), thrift::i64(pq::group::kNumRows, rows),
          thrift::i64(pq::group::kFileOffset, start), thrift::i64(pq::group::kCompressedBytes, size_bytes_ - start)});
  group.set(thrift::list(pq::group::kColumns, thrift::Type::Struct, std::move(columns)));
  std::string encoded;
  thrift::write_struct(group, encoded);
  footer_bytes_ += std::ssize(encoded);
  footer_.at(pq::file::kRowGroups).children.push_back(std::move(group));
  rows_ += rows;
}

void ParquetWriter::close() {
  footer_.set(thrift::i64(pq::file::kNumRows, rows_));
  std::string tail;
  thrift::write_struct(footer_, tail);
  put_little<std::uint32_t>(tail, tail.size());
  append(tail += kMagic);
  footer_bytes_ = 0;
  flush();
  file_->close();
}

void ParquetWriter::append(std::string_view bytes) {
  constexpr std::size_t kGatherBytes = 64 << 10;
  size_bytes_ += std::ssize(bytes);
  if (pending_.size() + bytes.size() > kGatherBytes) flush();
  if (bytes.size() > kGatherBytes) {
    file_->append(bytes);
  } else {
    pending_ += bytes;
  }
}

void ParquetWriter::flush() {
  if (!pending_.empty()) file_->append(pending_);
  pending_.clear();
}

}  // namespace tarn::format
