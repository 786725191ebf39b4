// The parsers of a table's files.
#include <arrow/api.h>

#include <nlohmann/json.hpp>

#include "format/avro_datum.h"
#include "format/avro_rows.h"
#include "format/delete_block.h"
#include "format/hfile.h"
#include "format/log_block.h"
#include "format/thrift.h"
#include "targets.h"
#include "timeline/commit_metadata.h"
#include "timeline/config.h"
#include "timeline/java_properties.h"
#include "timeline/metadata_records.h"
#include "timeline/plans.h"

namespace tarn::fuzz {
namespace {

using format::BlockType;
using format::ByteReader;
using format::HeaderKey;

// Whole, and with every other field skipped.
void decode_rows(std::string_view schema, const std::vector<ByteReader>& rows) {
  const auto record = format::avro::parse_schema(schema);
  format::avro::to_arrow(*record);
  for (const std::size_t step : {1, 2}) {
    std::vector<int> fields;
    for (std::size_t i = step - 1; i < record->fields.size(); i += step) fields.push_back(static_cast<int>(i));
    std::vector<ByteReader> cursors = rows;
    attempt([&] {
      for (const auto& column : format::avro::decode_rows(*record, fields, cursors))
        require(column->Validate().ok() && column->length() == std::ssize(rows), "a decoded column is well formed");
    });
  }
}

void decode_block(const format::LogBlock& block) {
  attempt([&] { format::decode_positions(block.value(HeaderKey::Positions)); });
  if (block.type == BlockType::Avro || block.type == BlockType::Cdc)
    decode_rows(block.value(HeaderKey::Schema), format::avro_block_rows(*block.content));
  if (block.type != BlockType::Delete) return;
  for (const arrow::DataTypeVector& ordering : std::vector<arrow::DataTypeVector>{
           {}, {arrow::int64()}, {arrow::decimal128(9, 2)}, {arrow::utf8(), arrow::timestamp(arrow::TimeUnit::MICRO)}})
    attempt([&] { format::decode_deletes(std::string_view(*block.content), ordering); });
}

}  // namespace

void log_blocks(std::string_view bytes) {
  for (const auto& block : format::read_log_blocks(std::make_shared<arrow::Buffer>(bytes)))
    attempt([&] { decode_block(block); });
}

// A container file, a commit's JSON, or a schema and then a datum after a zero byte.
void avro(std::string_view bytes) {
  attempt([&] { timeline::parse_commit(bytes); });
  if (format::avro::is_container(bytes)) {
    format::avro::read_container(bytes);
    attempt([&] { timeline::parse_clean_plan(bytes); });
    timeline::parse_restore_plan(bytes);
    return;
  }
  const std::string_view schema = take_part(bytes, {"\0", 1});
  attempt([&] { decode_rows(schema, {ByteReader(bytes)}); });
  ByteReader in(bytes);
  format::avro::decode_datum(*format::avro::parse_schema(schema), in);
}

// Or a Parquet footer, in Thrift.
void hfile(std::string_view bytes) {
  attempt([&] {
    ByteReader in(bytes);
    format::thrift::read_struct(in);
  });
  const format::HFile file = format::read_hfile(bytes);
  attempt([&] {
    timeline::FileSizes files;
    timeline::apply_metadata_rows(bytes, files);
  });
  require(format::read_hfile(format::write_hfile(file)).cells == file.cells, "an HFile reads as it was written");
}

void properties(std::string_view bytes) {
  const Properties read = timeline::parse_properties(bytes);
  require(timeline::parse_properties(timeline::format_properties(read)) == read, "properties read as written");
  timeline::TableConfig(read).timeline_zone();
}

}  // namespace tarn::fuzz
