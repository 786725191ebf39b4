#include "slice/base_writer.h"

#include <arrow/buffer.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>

#include <algorithm>

#include "format/parquet_encoder.h"
#include "slice/columns.h"
#include "timeline/file_name.h"

namespace tarn::slice {
namespace {

using timeline::kMetaColumns;

// Hudi's bloom index fails on a file without a filter. This one says "maybe" to every key.
constexpr const char* kOpenBloomFilter = "/////wAAAAEBAAAACP8=";
constexpr const char* kBloomFilterKey = "org.apache.hudi.bloomfilter";

// The unit of a scan's parallelism, and what a file may exceed its size by.
constexpr std::int64_t kOrcStripeBytes = 8 << 20;

}  // namespace

std::int64_t EncodedRows::size_bytes() const {
  std::int64_t bytes = 0;
  for (const auto& chunk : chunks) bytes += chunk.bytes->size();
  return bytes;
}

BaseEncoder::BaseEncoder(const timeline::Snapshot& snapshot, std::string instant, std::string token)
    : schema_(snapshot.schema->full),
      avro_schema_(snapshot.schema->file_json),
      is_orc_(snapshot.config->has_orc_base()),
      instant_(std::move(instant)),
      token_(std::move(token)),
      sequence_number_(instant_ + "_0_0"),
      packer_(snapshot),
      footer_(format::empty_footer(schema_, {{kBloomFilterKey, kOpenBloomFilter}})) {}

std::string BaseEncoder::file_name(const std::string& file_id) const {
  return timeline::base_file_name(file_id, instant_, is_orc_ ? "orc" : "parquet", token_);
}

EncodedRows BaseEncoder::encode(arrow::ChunkedArrayVector columns) const {
  const std::int64_t rows = columns[0]->length();
  const bool stamped = std::ssize(columns) == schema_->num_fields() - 2;
  if (is_orc_) {
    EncodedRows plain{.rows = rows};
    if (!stamped) plain.columns = {repeat_text(instant_, rows), repeat_text(sequence_number_, rows)};
    for (const auto& column : columns) plain.columns.push_back(concatenate(column->chunks(), column->type()));
    return plain;
  }
  if (!stamped) return stamp(packer_.pack(std::move(columns)), rows);
  const auto own = columns.begin() + timeline::kRecordKey;
  const auto stamps = arrow::schema({schema_->field(timeline::kCommitTime), schema_->field(timeline::kCommitSeqno)});
  EncodedRows encoded{
      rows, format::encode_chunks(*arrow::Table::Make(stamps, arrow::ChunkedArrayVector(columns.begin(), own), rows))};
  std::ranges::move(packer_.pack({own, columns.end()}), std::back_inserter(encoded.chunks));
  return encoded;
}

EncodedRows BaseEncoder::stamp(std::vector<format::ColumnChunk> packed, std::int64_t rows) const {
  packed.insert(packed.begin(), {format::constant_chunk(kMetaColumns[timeline::kCommitTime], instant_, rows),
                                 format::constant_chunk(kMetaColumns[timeline::kCommitSeqno], sequence_number_, rows)});
  return {rows, std::move(packed)};
}

BaseWriter::BaseWriter(const BaseEncoder& encoder, std::unique_ptr<storage::OutputFile> file, std::string partition,
                       std::string file_name)
    : partition_(std::move(partition)), file_name_(std::move(file_name)) {
  if (encoder.is_orc_) {
    orc_.emplace(std::move(file), *encoder.schema_,
                 Properties{{kBloomFilterKey, kOpenBloomFilter}, {"orc.avro.schema", encoder.avro_schema_}},
                 kOrcStripeBytes);
  } else {
    parquet_.emplace(std::move(file), encoder.footer_);
  }
}

void BaseWriter::add(EncodedRows rows) {
  rows_ += rows.rows;
  if (orc_) {
    rows.columns.insert(rows.columns.begin() + timeline::kPartitionPath,
                        {repeat_text(partition_, rows.rows), repeat_text(file_name_, rows.rows)});
    return orc_->add(rows.columns);
  }
  rows.chunks.insert(rows.chunks.begin() + timeline::kPartitionPath,
                     {format::constant_chunk(kMetaColumns[timeline::kPartitionPath], partition_, rows.rows),
                      format::constant_chunk(kMetaColumns[timeline::kFileName], file_name_, rows.rows)});
  parquet_->add_row_group(rows.chunks, rows.rows);
}

}  // namespace tarn::slice
