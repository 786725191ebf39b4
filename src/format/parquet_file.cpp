// ColumnarFile for Parquet, on Arrow's reader.
#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/table.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "format/columnar_file.h"
#include "format/dictionary_text.h"
#include "format/parquet_fields.h"
#include "format/thrift.h"

namespace tarn::format {
namespace {

parquet::ReaderProperties reader_properties() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  return properties;
}

parquet::ArrowReaderProperties arrow_properties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

void collect_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) collect_leaves(child, leaves);
}

template <class Physical, class Convert>
void set_range(const parquet::Statistics& statistics, Bounds& bounds, const Convert& convert) {
  const auto& typed = static_cast<const parquet::TypedStatistics<Physical>&>(statistics);
  bounds.min = convert(typed.min());
  bounds.max = convert(typed.max());
}

void verify_pages(std::string_view chunk, std::int64_t expected_values) {
  ByteReader in(chunk);
  std::int64_t values = 0;
  while (in.remaining() > 0 && values < expected_values) {
    const thrift::Node header = thrift::read_struct(in);
    const std::string_view body = in.take(header.at(pq::page::kCompressedBytes).number);
    const thrift::Node* crc = header.find(pq::page::kCrc);
    if (crc != nullptr && static_cast<std::uint32_t>(crc->number) != crc32(body)) {
      fail(ErrorKind::Corrupt, "a page does not match its checksum");
    }
    for (const int field : {pq::page::kDataHeader, pq::page::kDataHeaderV2}) {
      if (const thrift::Node* data = header.find(field)) values += data->at(pq::page::kNumValues).number;
    }
  }
  if (values != expected_values) fail(ErrorKind::Corrupt, "a column has {} of its {} values", values, expected_values);
}

std::shared_ptr<arrow::Buffer> pages_of(const InputFile& file, const parquet::ColumnChunkMetaData& chunk) {
  const bool has_dictionary = chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0;
  if (chunk.total_compressed_size() > unwrap(file->GetSize())) fail_truncated();
  return unwrap(file->ReadAt(has_dictionary ? chunk.dictionary_page_offset() : chunk.data_page_offset(),
                             chunk.total_compressed_size()));
}

class ParquetFile : public ColumnarFile {
 public:
  explicit ParquetFile(const InputFile& file)
      : metadata_(parquet::ParquetFileReader::Open(file, reader_properties())->metadata()),
        verified_(static_cast<std::size_t>(metadata_->num_row_groups()) * metadata_->num_columns()) {
    parquet::arrow::SchemaManifest manifest;
    check(parquet::arrow::SchemaManifest::Make(metadata_->schema(), metadata_->key_value_metadata(), arrow_properties(),
                                               &manifest));
    arrow::FieldVector fields;
    for (const auto& field : manifest.schema_fields) {
      fields.push_back(field.field);
      collect_leaves(field, leaves_.emplace_back());
    }
    schema_ = arrow::schema(std::move(fields));
    record_key_ = schema_->GetFieldIndex("_hoodie_record_key");
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const std::int64_t count = metadata_->RowGroup(i)->num_rows();
      if (count < 0 || count > metadata_->num_rows()) break;
      first_rows_.push_back(first_rows_.back() + count);
    }
    if (rows() != metadata_->num_rows()) fail(ErrorKind::Corrupt, "its row groups do not add up to its row count");
  }

  arrow::ArrayVector read(const InputFile& file, int part, const std::vector<int>& columns) const override {
    const auto key = std::ranges::find(columns, record_key_) - columns.begin();
    for (std::ptrdiff_t twin = key + 1; twin < std::ssize(columns); ++twin) {
      if (!has_same_pages(file, part, record_key_, columns[twin])) continue;
      std::vector<int> others = columns;
      others.erase(others.begin() + twin);
      arrow::ArrayVector arrays = decode(file, part, others);
      arrays.insert(arrays.begin() + twin, std::shared_ptr(arrays[key]));
      return arrays;
    }
    return decode(file, part, columns);
  }

  arrow::ArrayVector decode(const InputFile& file, int part, const std::vector<int>& columns) const {
    if (columns.empty()) return {};
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file, reader_properties(), metadata_));
    parquet::ArrowReaderProperties properties = arrow_properties();
    for (const int column : columns) {
      if (schema_->field(column)->type()->id() == arrow::Type::STRING &&
          is_coded(*metadata_->RowGroup(part)->ColumnChunk(leaves_[column][0])))
        properties.set_read_dictionary(leaves_[column][0], true);
    }
    const auto reader = unwrap(builder.properties(properties)->Build());
    std::shared_ptr<arrow::Table> table;
    check(reader->ReadRowGroup(part, leaves_of(columns), &table));
    arrow::ArrayVector arrays;
    for (const auto& column : table->columns()) {
      if (column->length() != part_rows(part)) fail(ErrorKind::Corrupt, "a column is shorter than its row group");
      const auto& type = schema_->field(columns[arrays.size()])->type();
      arrow::ArrayVector pieces = column->chunks();
      for (auto& piece : pieces) {
        if (piece->type_id() == arrow::Type::DICTIONARY && type->id() == arrow::Type::STRING) piece = spell_out(*piece);
      }
      if (pieces.empty()) pieces.push_back(unwrap(arrow::MakeEmptyArray(type)));
      arrays.push_back(pieces.size() == 1 ? pieces[0] : unwrap(arrow::Concatenate(pieces), ErrorKind::Unsupported));
    }
    return arrays;
  }

  Bounds bounds(int part, int column) const override {
    using Id = arrow::Type;
    Bounds bounds;
    const Id::type id = schema_->field(column)->type()->id();
    if (arrow::is_nested(id)) return bounds;
    const auto chunk = metadata_->RowGroup(part)->ColumnChunk(leaves_[column][0]);
    const auto statistics = chunk->is_stats_set() ? chunk->statistics() : nullptr;
    if (!statistics) return bounds;
    if (statistics->HasNullCount()) {
      bounds.may_have_nulls = statistics->null_count() > 0;
      bounds.may_have_values = statistics->null_count() < part_rows(part);
    }
    if (!statistics->HasMinMax()) return bounds;
    // Floats are left out: statistics ignore NaN, which SQL ranks above every number.
    const auto integer = [](std::int64_t value) { return value; };
    if (id == Id::INT32 || id == Id::DATE32) {
      set_range<parquet::Int32Type>(*statistics, bounds, integer);
    } else if ((id == Id::INT64 || id == Id::TIMESTAMP) && chunk->type() == parquet::Type::INT64) {
      set_range<parquet::Int64Type>(*statistics, bounds, integer);
    } else if (id == Id::STRING) {
      set_range<parquet::ByteArrayType>(*statistics, bounds,
                                        [](parquet::ByteArray value) { return parquet::ByteArrayToString(value); });
    }
    return bounds;
  }

  void verify(const InputFile& file, int part, const std::vector<int>& columns) const override {
    for (const int leaf : leaves_of(columns)) {
      auto& verified = verified_[(static_cast<std::size_t>(part) * metadata_->num_columns()) + leaf];
      if (verified) continue;
      const auto chunk = metadata_->RowGroup(part)->ColumnChunk(leaf);
      const auto bytes = pages_of(file, *chunk);
      verify_pages(std::string_view(*bytes), chunk->num_values());
      verified = true;
    }
  }

 private:
  // The record key often repeats the key column, and then only one need be decoded.
  bool has_same_pages(const InputFile& file, int part, int column, int other) const {
    const arrow::Field& field = *schema_->field(column);
    if (field.type()->id() != arrow::Type::STRING || !schema_->field(other)->type()->Equals(field.type()) ||
        schema_->field(other)->nullable() != field.nullable())
      return false;
    const auto group = metadata_->RowGroup(part);
    const auto a = group->ColumnChunk(leaves_[column][0]);
    const auto b = group->ColumnChunk(leaves_[other][0]);
    return a->total_compressed_size() == b->total_compressed_size() && a->compression() == b->compression() &&
           pages_of(file, *a)->Equals(*pages_of(file, *b));
  }

  std::vector<int> leaves_of(const std::vector<int>& columns) const {
    std::vector<int> leaves;
    for (const int column : columns) leaves.insert(leaves.end(), leaves_[column].begin(), leaves_[column].end());
    return leaves;
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  int record_key_ = -1;
  std::vector<std::vector<int>> leaves_;  // By top-level column.
  mutable std::vector<std::atomic<bool>> verified_;
};

}  // namespace

int ColumnarFile::part_of_row(std::int64_t row) const {
  return static_cast<int>(std::ranges::upper_bound(first_rows_, row) - first_rows_.begin()) - 1;
}

std::shared_ptr<const ColumnarFile> ColumnarFile::open_parquet(const InputFile& file) {
  return std::make_shared<ParquetFile>(file);
}

}  // namespace tarn::format
