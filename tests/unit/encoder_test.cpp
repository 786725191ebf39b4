// tarn's own Parquet pages, as Arrow's reader sees them.
#include <arrow/compute/api.h>
#include <arrow/io/memory.h>
#include <parquet/arrow/reader.h>
#include <parquet/statistics.h>

#include <cmath>
#include <random>

#include "format/bytes.h"
#include "format/columnar_file.h"
#include "format/parquet_writer.h"
#include "scratch.h"

namespace tarn::test {
namespace {

std::shared_ptr<arrow::Array> as_type(const std::shared_ptr<arrow::Array>& numbers,
                                      const std::shared_ptr<arrow::DataType>& type) {
  if (type->id() == arrow::Type::DATE32) return unwrap(as_type(numbers, arrow::int32())->View(type));
  if (type->id() == arrow::Type::BINARY) return unwrap(as_type(numbers, arrow::utf8())->View(type));
  const bool is_decimal = type->id() == arrow::Type::DECIMAL128;
  const auto wide = is_decimal ? unwrap(arrow::compute::Cast(*numbers, arrow::decimal128(38, 0))) : numbers;
  return unwrap(arrow::compute::Cast(*wide, type, arrow::compute::CastOptions::Unsafe()));
}

// With few or many distinct values, short or long repeats, and none, some or only nulls.
std::shared_ptr<arrow::Array> draw_numbers(std::mt19937& random, std::int64_t rows) {
  const auto pick = [&](std::vector<std::int64_t> choices) { return choices[random() % choices.size()]; };
  const std::int64_t distinct = pick({1, 2, 9, 300, 20'000, 1'000'000'000});
  const std::int64_t longest = pick({1, 1, 30, 500});
  const std::int64_t null_percent = pick({0, 0, 1, 60, 100});
  arrow::Int64Builder builder;
  while (builder.length() < rows) {
    const std::int64_t value = static_cast<std::int64_t>(random() % distinct) - (distinct / 2);
    const bool is_null = std::cmp_less(random() % 100, null_percent);
    for (auto left = 1 + (random() % longest); left > 0; --left)
      check(is_null ? builder.AppendNull() : builder.Append(value));
  }
  return unwrap(builder.Finish())->Slice(0, rows);
}

std::shared_ptr<arrow::io::RandomAccessFile> store(const Scratch& scratch, const arrow::Table& rows) {
  const auto files = storage::local_storage();
  const std::string path = scratch.path() + "/pages.parquet";
  files->make_directories(scratch.path());
  files->remove(path);
  format::ParquetWriter writer(files->create(path), format::empty_footer(rows.schema(), {}));
  writer.add_row_group(format::encode_chunks(rows), rows.num_rows());
  writer.close();
  return files->open(path);
}

parquet::EncodedStatistics statistics_of(const std::shared_ptr<arrow::io::RandomAccessFile>& file) {
  return parquet::ReadMetaData(file)->RowGroup(0)->ColumnChunk(0)->statistics()->Encode();
}

TEST(ParquetEncoder, GivesTheValuesAndStatisticsThatArrowsWriterGives) {
  const arrow::DataTypeVector types = {arrow::int32(),           arrow::int64(),
                                       arrow::date32(),          arrow::float32(),
                                       arrow::float64(),         arrow::utf8(),
                                       arrow::binary(),          arrow::timestamp(arrow::TimeUnit::MILLI, "UTC"),
                                       arrow::decimal128(12, 2), arrow::decimal128(38, 20)};
  const Scratch scratch;
  for (int seed = 0; seed < seed_count(200); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::int64_t rows = 1 + static_cast<std::int64_t>(random() % (seed % 7 == 0 ? 200'000 : 3000));
    const auto column = as_type(draw_numbers(random, rows), types[seed % types.size()]);
    const auto cut = static_cast<std::int64_t>(random() % rows);
    const auto table = arrow::Table::Make(
        arrow::schema({arrow::field("c", column->type(), column->null_count() > 0 || random() % 2 == 0)}),
        {std::make_shared<arrow::ChunkedArray>(arrow::ArrayVector{column->Slice(0, cut), column->Slice(cut)})});
    const auto file = store(scratch, *table);
    ASSERT_TRUE(format::ColumnarFile::open_parquet(file)->read(file, 0, {0})[0]->Equals(column));
    const auto ours = statistics_of(file);
    const auto arrows = statistics_of(std::make_shared<arrow::io::BufferReader>(format::encode_file(*table)));
    ASSERT_EQ(ours.null_count, arrows.null_count);
    ASSERT_EQ(ours.min(), arrows.min());
    ASSERT_EQ(ours.max(), arrows.max());
  }
}

TEST(ParquetEncoder, KeepsSignedZerosApartAndGivesNoBoundsAroundANan) {
  const Scratch scratch;
  arrow::DoubleBuilder builder;
  for (int i = 0; i < 100; ++i) check(builder.AppendValues({0.0, -0.0, std::nan("")}));
  const auto column = unwrap(builder.Finish());
  const auto file = store(scratch, *arrow::Table::Make(arrow::schema({arrow::field("c", column->type())}), {column}));
  const auto exactly = arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false);
  EXPECT_TRUE(format::ColumnarFile::open_parquet(file)->read(file, 0, {0})[0]->Equals(column, exactly));
  EXPECT_FALSE(statistics_of(file).has_min);
}

TEST(Crc32, IsZlibsAtEveryLengthAndAlignment) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::string bytes;
  for (int i = 0; i < 700; ++i) bytes += static_cast<char>(random());
  std::uint32_t state = ~0U;
  for (std::size_t size = 0; size < 690; ++size) {
    ASSERT_EQ(format::crc32(std::string_view(bytes).substr(3, size)), ~state) << size;
    state ^= static_cast<std::uint8_t>(bytes[3 + size]);
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ ((state & 1) * 0xEDB88320);
  }
}

}  // namespace
}  // namespace tarn::test
