#include "format/dictionary_text.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <vector>

#include "base/error.h"

namespace tarn::format {
namespace {

using Encoding = parquet::Encoding;

bool uses(const parquet::ColumnChunkMetaData& chunk, std::initializer_list<Encoding::type> encodings) {
  return std::ranges::find_first_of(chunk.encodings(), encodings) != chunk.encodings().end();
}

bool has_codes(const parquet::ColumnChunkMetaData& chunk) {
  return uses(chunk, {Encoding::RLE_DICTIONARY, Encoding::PLAIN_DICTIONARY});
}

// Arrow's cast would let the offsets overflow.
std::shared_ptr<arrow::Array> spell_out_by_arrow(const arrow::DictionaryArray& coded) {
  check(coded.ValidateFull(), ErrorKind::Corrupt);
  std::int64_t size_bytes = 0;
  if (const auto* words = dynamic_cast<const arrow::StringArray*>(coded.dictionary().get())) {
    for (std::int64_t row = 0; row < coded.length(); ++row)
      size_bytes += coded.IsValid(row) ? words->value_length(coded.GetValueIndex(row)) : 0;
  }
  if (size_bytes > std::numeric_limits<std::int32_t>::max())
    fail(ErrorKind::Unsupported, "a column has over 2 GB of text in {} rows; write smaller row groups", coded.length());
  return unwrap(arrow::compute::Cast(coded, arrow::utf8()), ErrorKind::Unsupported);
}

}  // namespace

bool is_coded(const parquet::ColumnChunkMetaData& chunk) {
  // Arrow cannot give codes for the delta pages that a writer may fall back to.
  return chunk.num_values() >= 1024 && chunk.total_uncompressed_size() < chunk.num_values() && has_codes(chunk) &&
         !uses(chunk, {Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY});
}

std::int64_t decoded_bytes(parquet::RowGroupReader& group, int leaf) {
  constexpr double kMostBytes = 1e13;  // A damaged footer must not overflow a sum of these.
  const auto chunk = group.metadata()->ColumnChunk(leaf);
  auto size_bytes = static_cast<double>(chunk->total_uncompressed_size());
  if (chunk->type() == parquet::Type::BYTE_ARRAY && has_codes(*chunk)) {
    const auto pages = group.GetColumnPageReader(leaf);
    if (const auto page = pages->NextPage(); page && page->type() == parquet::PageType::DICTIONARY_PAGE) {
      const double words = std::max(1, static_cast<const parquet::DictionaryPage&>(*page).num_values());
      size_bytes = std::max(size_bytes, page->size() / words * static_cast<double>(chunk->num_values()));
    }
  }
  return static_cast<std::int64_t>(std::clamp(size_bytes, 0.0, kMostBytes));
}

std::shared_ptr<arrow::Array> spell_out(const arrow::Array& coded) {
  // Every word is copied at this length, and the next overwrites the excess.
  using Word = std::array<char, 32>;
  const auto& array = static_cast<const arrow::DictionaryArray&>(coded);
  if (array.dictionary()->type_id() != arrow::Type::STRING || array.indices()->type_id() != arrow::Type::INT32 ||
      coded.offset() != 0 || coded.length() > (1 << 25))
    return spell_out_by_arrow(array);
  const auto& dictionary = static_cast<const arrow::StringArray&>(*array.dictionary());
  std::vector<Word> words(dictionary.length() + 1);  // The last stands for a null.
  std::vector<std::int32_t> sizes(words.size());
  for (std::int64_t i = 0; i < dictionary.length(); ++i) {
    if (dictionary.GetView(i).size() > sizeof(Word)) return spell_out_by_arrow(array);
    sizes[i] = dictionary.value_length(i);
    std::ranges::copy(dictionary.GetView(i), words[i].begin());
  }
  const auto* codes = array.indices()->data()->GetValues<std::uint32_t>(1);
  const std::int64_t rows = coded.length();
  const std::size_t null_code = words.size() - 1;
  const bool has_nulls = coded.null_count() > 0;
  const auto word_of = [&](std::int64_t row) -> std::size_t {
    if (has_nulls && coded.IsNull(row)) return null_code;
    if (codes[row] >= null_code) fail(ErrorKind::Corrupt, "a value is not in its column's dictionary");
    return codes[row];
  };
  const std::shared_ptr<arrow::Buffer> ends = unwrap(arrow::AllocateBuffer((rows + 1) * 4));
  auto* offsets = ends->mutable_data_as<std::int32_t>();
  std::int32_t size_bytes = offsets[0] = 0;
  for (std::int64_t row = 0; row < rows; ++row) offsets[row + 1] = size_bytes += sizes[word_of(row)];
  const std::shared_ptr<arrow::Buffer> text = unwrap(arrow::AllocateBuffer(size_bytes + std::ssize(Word())));
  auto* out = text->mutable_data_as<char>();
  for (std::int64_t row = 0; row < rows; ++row) std::memcpy(out + offsets[row], &words[word_of(row)], sizeof(Word));
  return std::make_shared<arrow::StringArray>(rows, ends, arrow::SliceBuffer(text, 0, size_bytes), coded.null_bitmap(),
                                              coded.null_count());
}

}  // namespace tarn::format
