#include "format/parquet_pages.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "format/bytes.h"
#include "format/parquet_fields.h"

namespace tarn::format {
namespace {

using thrift::i32;
using thrift::i64;
using thrift::Node;

void put_packed(std::string& out, std::span<const std::uint32_t> numbers, int width) {
  if (numbers.empty()) return;
  const std::size_t groups = (numbers.size() + 7) / 8;
  put_varint(out, (groups << 1) | 1);
  const std::size_t start = out.size();
  out.resize(start + (groups * width) + sizeof(std::uint64_t));
  char* at = out.data() + start;
  std::uint64_t pending = 0;
  int bits = 0;
  for (const std::uint32_t number : numbers) {
    pending |= std::uint64_t{number} << bits;
    bits += width;
    std::memcpy(at, &pending, sizeof pending);
    at += bits / 8;
    pending >>= bits & ~7;
    bits &= 7;
  }
  out.resize(start + (groups * width));
}

}  // namespace

void put_repeat(std::string& out, std::uint32_t number, std::size_t count, int width) {
  put_varint(out, count << 1);
  out.append(reinterpret_cast<const char*>(&number), (width + 7) / 8);
}

void put_runs(std::string& out, std::span<const std::uint32_t> numbers, int width) {
  constexpr std::size_t kShortestRepeat = 24;
  std::size_t done = 0;
  // Packed numbers come in eights, so only there can a repeat begin.
  for (std::size_t at = 0; at + kShortestRepeat <= numbers.size();) {
    std::size_t end = at;
    if (numbers[at] == numbers[at + kShortestRepeat - 1]) {
      while (end < numbers.size() && numbers[end] == numbers[at]) ++end;
    }
    if (end - at < kShortestRepeat) {
      at += 8;
      continue;
    }
    put_packed(out, numbers.subspan(done, at - done), width);
    put_repeat(out, numbers[at], end - at, width);
    done = at = end;
  }
  put_packed(out, numbers.subspan(done), width);
}

void put_levels(std::string& out, std::span<const std::uint32_t> levels, std::size_t rows) {
  std::string runs;
  levels.empty() ? put_repeat(runs, 1, rows, 1) : put_runs(runs, levels, 1);
  put_little<std::uint32_t>(out, runs.size());
  out += runs;
}

Node column_path(std::string_view column) {
  return thrift::list(pq::column::kPath, thrift::Type::Binary, {thrift::binary(0, column)});
}

void ChunkBuilder::put_page(int type, Node details, std::string_view body) {
  const std::string_view stored = compress(body, effort_);
  const auto start = std::ssize(pages_);
  thrift::write_struct(
      thrift::structure(0, {i32(pq::page::kType, type), i32(pq::page::kUncompressedBytes, std::ssize(body)),
                            i32(pq::page::kCompressedBytes, std::ssize(stored)),
                            i32(pq::page::kCrc, static_cast<std::int32_t>(crc32(stored))), std::move(details)}),
      pages_);
  uncompressed_bytes_ += std::ssize(pages_) - start + std::ssize(body);
  pages_ += stored;
}

void ChunkBuilder::add_dictionary(std::string_view values, std::int64_t count) {
  put_page(pq::kDictionaryPage, thrift::structure(pq::page::kDictionaryHeader, {i32(1, count), i32(2, pq::kPlain)}),
           values);
  data_offset_ = std::ssize(pages_);
}

void ChunkBuilder::add_page(std::string_view levels_and_values, std::int64_t rows) {
  // A sample cannot show how long values repeat each other.
  constexpr std::int64_t kShortValueBytes = 64;
  if (rows_ == 0 && std::ssize(levels_and_values) <= rows * kShortValueBytes) effort_ = least_effort(levels_and_values);
  const int encoding = data_offset_ > 0 ? pq::kRleDictionary : pq::kPlain;
  put_page(
      pq::kDataPage,
      thrift::structure(pq::page::kDataHeader, {i32(1, rows), i32(2, encoding), i32(3, pq::kRle), i32(4, pq::kRle)}),
      levels_and_values);
  rows_ += rows;
}

ColumnChunk ChunkBuilder::finish(std::string_view column, int physical_type, std::int64_t nulls,
                                 const std::optional<Range>& range) const {
  constexpr std::size_t kLongestBound = 4096;
  Node statistics = thrift::structure(pq::column::kStatistics, {i64(pq::statistics::kNullCount, nulls)});
  if (range && std::max(range->min.size(), range->max.size()) <= kLongestBound) {
    statistics.set(thrift::binary(pq::statistics::kMax, range->max));
    statistics.set(thrift::binary(pq::statistics::kMin, range->min));
  }
  Node metadata = thrift::structure(
      pq::chunk::kMetadata,
      {i32(pq::column::kType, physical_type),
       thrift::list(pq::column::kEncodings, thrift::Type::I32, {i32(0, pq::kPlain), i32(0, pq::kRle)}),
       column_path(column), i32(pq::column::kCodec, pq::kZstd), i64(pq::column::kNumValues, rows_),
       i64(pq::column::kUncompressedBytes, uncompressed_bytes_), i64(pq::column::kCompressedBytes, std::ssize(pages_)),
       i64(pq::column::kDataOffset, data_offset_), std::move(statistics)});
  if (data_offset_ > 0) {
    metadata.at(pq::column::kEncodings).children.push_back(i32(0, pq::kRleDictionary));
    metadata.set(i64(pq::column::kDictionaryOffset, 0));
  }
  // It may be held for long, so it takes no more room than it needs.
  const std::shared_ptr<arrow::Buffer> bytes = unwrap(arrow::AllocateBuffer(std::ssize(pages_)));
  std::ranges::copy(pages_, bytes->mutable_data_as<char>());
  return {std::move(metadata), bytes};
}

}  // namespace tarn::format
