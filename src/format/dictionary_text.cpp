#include "format/dictionary_text.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/cast.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/error.h"

namespace tarn::format {

bool is_coded(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.num_values() >= 1024 && chunk.total_uncompressed_size() < chunk.num_values() &&
         std::ranges::any_of(
             chunk.encodings(),
             [](parquet::Encoding::type encoding) {
               return encoding == parquet::Encoding::RLE_DICTIONARY || encoding == parquet::Encoding::PLAIN_DICTIONARY;
             });
}

std::shared_ptr<arrow::Array> spell_out(const arrow::Array& coded) {
  // Every word is copied at this length, and the next overwrites the excess.
  using Word = std::array<char, 32>;
  const auto& array = static_cast<const arrow::DictionaryArray&>(coded);
  const auto by_arrow = [&] {
    check(coded.ValidateFull(), ErrorKind::Corrupt);
    return unwrap(arrow::compute::Cast(coded, arrow::utf8()), ErrorKind::Unsupported);
  };
  if (array.dictionary()->type_id() != arrow::Type::STRING || array.indices()->type_id() != arrow::Type::INT32 ||
      coded.offset() != 0 || coded.length() > (1 << 25))
    return by_arrow();
  const auto& dictionary = static_cast<const arrow::StringArray&>(*array.dictionary());
  std::vector<Word> words(dictionary.length() + 1);  // The last stands for a null.
  std::vector<std::int32_t> sizes(words.size());
  for (std::int64_t i = 0; i < dictionary.length(); ++i) {
    if (dictionary.GetView(i).size() > sizeof(Word)) return by_arrow();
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
