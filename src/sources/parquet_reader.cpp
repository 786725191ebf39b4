#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

#include <algorithm>

#include "base/error.h"
#include "format/dictionary_text.h"
#include "sources/reader.h"

namespace tarn::sources {
namespace {

using FileReader = parquet::arrow::FileReader;

struct Decoding {
  std::int64_t batch_rows = kBatchRows;
  std::vector<int> coded_leaves;  // To be read as codes.
};

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

struct ParquetFile {
  std::unique_ptr<FileReader> open(const Decoding& decoding = {},
                                   arrow::TimeUnit::type int96_unit = arrow::TimeUnit::MICRO) const {
    parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
    arrow_properties.set_pre_buffer(false);  // It would use Arrow's own threads.
    arrow_properties.set_batch_size(decoding.batch_rows);
    arrow_properties.set_coerce_int96_timestamp_unit(int96_unit);
    for (const int leaf : decoding.coded_leaves) arrow_properties.set_read_dictionary(leaf, true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(stored, properties(), metadata));
    return unwrap(builder.properties(arrow_properties)->Build());
  }

  parquet::ReaderProperties properties() const {
    parquet::ReaderProperties properties;
    properties.set_page_checksum_verification(true);
    // A row group may be larger than memory.
    properties.enable_buffered_stream();
    properties.set_buffer_size(std::max<std::int64_t>(16 << 10, kBatchBytes / std::max(4, metadata->num_columns())));
    return properties;
  }

  // Writers choose encodings anew for each row group.
  Decoding decoding_of(int index) const {
    const auto reader = parquet::ParquetFileReader::Open(stored, properties(), metadata);
    const auto group = reader->RowGroup(index);
    Decoding decoding;
    std::int64_t size_bytes = 0;
    for (int column = 0; column < schema->num_fields(); ++column) {
      for (const int leaf : leaves[column]) size_bytes += format::decoded_bytes(*group, leaf);
      if (schema->field(column)->type()->id() == arrow::Type::STRING &&
          format::is_coded(*group->metadata()->ColumnChunk(leaves[column][0])))
        decoding.coded_leaves.push_back(leaves[column][0]);
    }
    decoding.batch_rows = rows_per_batch(group->metadata()->num_rows(), metadata->num_columns(), size_bytes);
    return decoding;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> stored;
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::shared_ptr<arrow::Schema> schema;
  std::vector<std::vector<int>> leaves;  // By column.
  std::vector<bool> is_int96;
};

// Reads a row group with a reader per column, so that idle threads can share even a single group.
class RowGroup {
 public:
  RowGroup(std::shared_ptr<const ParquetFile> file, Executor& cpu, int index, Rows place, std::int64_t size)
      : file_(std::move(file)), cpu_(cpu), index_(index), place_(std::move(place)), size_(size) {}

  std::optional<Rows> next() {
    if (done_ == size_) return std::nullopt;
    if (done_ == 0) open();
    arrow::ArrayVector columns(file_->leaves.size());
    readers_.resize(columns.size() * 2);
    const std::int64_t count = std::min(batch_rows_, size_ - done_);
    cpu_.for_each(columns.size(), [&](std::size_t i) {
      columns[i] = read(*reader_, readers_[i], i, count);
      if (file_->is_int96[i]) columns[i] = instants(columns[i], i);
    });
    Rows rows = place_;
    rows.first_line += done_;
    rows.stored_bytes = place_.stored_bytes / ((size_ + batch_rows_ - 1) / batch_rows_);
    rows.batch = arrow::RecordBatch::Make(file_->schema, count, std::move(columns));
    done_ += count;
    return rows;
  }

 private:
  void open() {
    const Decoding decoding = file_->decoding_of(index_);
    batch_rows_ = decoding.batch_rows;
    reader_ = file_->open(decoding);
    if (std::ranges::count(file_->is_int96, true) > 0)
      nanosecond_reader_ = file_->open(decoding, arrow::TimeUnit::NANO);
  }

  ArrayPtr read(FileReader& file, std::unique_ptr<arrow::RecordBatchReader>& reader, std::size_t column,
                std::int64_t count) const {
    if (!reader) reader = unwrap(file.GetRecordBatchReader({index_}, file_->leaves[column]));
    arrow::ArrayVector parts;
    for (std::int64_t rows = 0; rows < count; rows += parts.back()->length()) {
      const auto batch = unwrap(reader->Next());
      if (!batch || rows + batch->num_rows() > count) {
        fail(ErrorKind::Invalid, "it is damaged: column {} has the wrong number of rows",
             file_->schema->fields()[column]->name());
      }
      const bool is_coded = batch->column(0)->type_id() == arrow::Type::DICTIONARY &&
                            file_->schema->fields()[column]->type()->id() == arrow::Type::STRING;
      parts.push_back(is_coded ? format::spell_out(*batch->column(0)) : batch->column(0));
    }
    ArrayPtr array = parts.size() == 1 ? parts.front() : unwrap(arrow::Concatenate(parts));
    check(array->Validate());
    return array;
  }

  ArrayPtr instants(const ArrayPtr& column, std::size_t index) {
    const arrow::TimestampArray micros(column->data());
    const arrow::TimestampArray nanos(
        read(*nanosecond_reader_, readers_[file_->leaves.size() + index], index, column->length())->data());
    const auto& field = file_->schema->fields()[index];
    for (std::int64_t row = 0; row < micros.length(); ++row) {
      if (micros.IsNull(row) ||
          static_cast<std::uint64_t>(micros.Value(row)) * 1000 == static_cast<std::uint64_t>(nanos.Value(row))) {
        continue;
      }
      fail(ErrorKind::Invalid,
           "row {}, column {}: an INT96 timestamp is finer than microseconds; round it at its source",
           place_.first_line + done_ + row, field->name());
    }
    return unwrap(column->View(field->type()));
  }

  const std::shared_ptr<const ParquetFile> file_;
  Executor& cpu_;
  const int index_;
  const Rows place_;
  const std::int64_t size_;
  std::int64_t done_ = 0;
  std::int64_t batch_rows_ = 0;
  std::unique_ptr<FileReader> reader_;
  // INT96 needs two readings: microseconds drop its last digits, and nanoseconds wrap outside 1677 to 2262.
  std::unique_ptr<FileReader> nanosecond_reader_;
  std::vector<std::unique_ptr<arrow::RecordBatchReader>> readers_;
};

class ParquetReader : public Reader {
 public:
  ParquetReader(const InputFile& input, Executor& cpu) : cpu_(cpu), size_bytes_(input.size_bytes()) {
    file_->stored = input.open();
    metadata_ = file_->metadata = parquet::ReadMetaData(file_->stored);
    const auto reader = file_->open();
    arrow::FieldVector fields;
    for (const auto& column : reader->manifest().schema_fields) {
      add_leaves(column, file_->leaves.emplace_back());
      // Spark, Hive and Impala mean instants by it.
      const bool is_int96 =
          column.is_leaf() && metadata_->schema()->Column(column.column_index)->physical_type() == parquet::Type::INT96;
      file_->is_int96.push_back(is_int96);
      fields.push_back(is_int96 ? column.field->WithType(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))
                                : column.field);
    }
    file_->schema = arrow::schema(std::move(fields));
  }

  Piece next() override {
    while (next_group_ < metadata_->num_row_groups()) {
      const int index = next_group_++;
      const std::int64_t size = metadata_->RowGroup(index)->num_rows();
      if (size <= 0) continue;
      Rows place{.stored_bytes = size_bytes_ / metadata_->num_row_groups(), .first_line = rows_ + 1};
      rows_ += size;
      started_ = true;
      return [group = std::make_shared<RowGroup>(file_, cpu_, index, std::move(place), size)] { return group->next(); };
    }
    if (std::exchange(started_, true)) return {};
    return single_piece([schema = schema()] { return Rows{unwrap(arrow::RecordBatch::MakeEmpty(schema))}; });
  }

  std::shared_ptr<arrow::Schema> schema() const override { return file_->schema; }

 private:
  Executor& cpu_;
  const std::int64_t size_bytes_;
  const std::shared_ptr<ParquetFile> file_ = std::make_shared<ParquetFile>();
  std::shared_ptr<parquet::FileMetaData> metadata_;
  int next_group_ = 0;
  std::int64_t rows_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_parquet(const InputFile& file, Executor& cpu) {
  return std::make_unique<ParquetReader>(file, cpu);
}

}  // namespace tarn::sources
