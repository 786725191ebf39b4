#include "slice/row_packer.h"

#include <arrow/buffer.h>
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "format/columnar_file.h"
#include "format/parquet_fields.h"
#include "slice/columns.h"

namespace tarn::slice {
namespace {

class StringFile : public storage::OutputFile {
 public:
  explicit StringFile(std::string& content) : content_(&content) {}
  void append(std::string_view bytes) override { *content_ += bytes; }
  void close() override {}

 private:
  std::string* content_;
};

}  // namespace

RowPacker::RowPacker(const timeline::Snapshot& snapshot) {
  const arrow::FieldVector& all = snapshot.schema->full->fields();
  arrow::FieldVector fields = {all[timeline::kRecordKey]};
  fields.insert(fields.end(), all.begin() + timeline::kMetaColumnCount, all.end());
  schema_ = arrow::schema(std::move(fields));
  const auto& key_fields = snapshot.config->key_fields;
  const int key = key_fields.size() == 1 ? schema_->GetFieldIndex(key_fields[0]) : -1;
  if (key > 0 && schema_->field(key)->type()->id() == arrow::Type::STRING && schema_->field(key)->nullable())
    key_twin_ = key;
}

std::vector<format::ColumnChunk> RowPacker::pack(arrow::ChunkedArrayVector columns) const {
  // The record key may be spelt with its field's name, or otherwise by another engine.
  const bool has_twin = key_twin_ > 0 && columns[0]->Equals(*columns[key_twin_]);
  const auto rows = arrow::Table::Make(schema_, std::move(columns));
  if (!has_twin) return format::encode_chunks(*rows);
  std::vector<format::ColumnChunk> chunks = format::encode_chunks(*unwrap(rows->RemoveColumn(0)));
  const auto twin = std::ranges::find_if(chunks, [&](const format::ColumnChunk& chunk) {
    return chunk.metadata.at(format::pq::column::kPath).children[0].bytes == schema_->field(key_twin_)->name();
  });
  chunks.insert(chunks.begin(), format::renamed_chunk(*twin, schema_->field(0)->name()));
  return chunks;
}

arrow::ArrayVector RowPacker::unpack(const std::vector<format::ColumnChunk>& chunks, std::int64_t rows) const {
  std::string bytes;
  format::ParquetWriter writer(std::make_unique<StringFile>(bytes), format::empty_footer(schema_, {}));
  writer.add_row_group(chunks, rows);
  writer.close();
  const format::InputFile input =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::move(bytes)));
  std::vector<int> all(schema_->num_fields());
  std::iota(all.begin(), all.end(), 0);
  arrow::ArrayVector columns = format::ColumnarFile::open_parquet(input)->read(input, 0, all);
  for (const int column : all) columns[column] = evolve(columns[column], schema_->field(column)->type(), {});
  return columns;
}

}  // namespace tarn::slice
