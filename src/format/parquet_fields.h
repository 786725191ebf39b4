// The field and enum numbers of parquet.thrift that tarn touches.
#pragma once

namespace tarn::format::pq {

namespace file {
inline constexpr int kNumRows = 3;
inline constexpr int kRowGroups = 4;
}  // namespace file

namespace group {
inline constexpr int kColumns = 1;
inline constexpr int kTotalBytes = 2;
inline constexpr int kNumRows = 3;
inline constexpr int kFileOffset = 5;
inline constexpr int kCompressedBytes = 6;
}  // namespace group

namespace chunk {
inline constexpr int kFileOffset = 2;
inline constexpr int kMetadata = 3;
}  // namespace chunk

namespace column {
inline constexpr int kType = 1;
inline constexpr int kEncodings = 2;
inline constexpr int kPath = 3;
inline constexpr int kCodec = 4;
inline constexpr int kNumValues = 5;
inline constexpr int kUncompressedBytes = 6;
inline constexpr int kCompressedBytes = 7;
inline constexpr int kDataOffset = 9;
inline constexpr int kDictionaryOffset = 11;
inline constexpr int kStatistics = 12;
}  // namespace column

namespace statistics {
inline constexpr int kNullCount = 3;
inline constexpr int kMax = 5;
inline constexpr int kMin = 6;
}  // namespace statistics

namespace page {
inline constexpr int kType = 1;
inline constexpr int kUncompressedBytes = 2;
inline constexpr int kCompressedBytes = 3;
inline constexpr int kCrc = 4;
inline constexpr int kDataHeader = 5;
inline constexpr int kDictionaryHeader = 7;
inline constexpr int kDataHeaderV2 = 8;
inline constexpr int kNumValues = 1;  // In each of the three headers.
}  // namespace page

inline constexpr int kInt32Type = 1;
inline constexpr int kInt64Type = 2;
inline constexpr int kFloatType = 4;
inline constexpr int kDoubleType = 5;
inline constexpr int kByteArrayType = 6;
inline constexpr int kFixedType = 7;
inline constexpr int kZstd = 6;
inline constexpr int kPlain = 0;
inline constexpr int kRle = 3;
inline constexpr int kRleDictionary = 8;
inline constexpr int kDataPage = 0;
inline constexpr int kDictionaryPage = 2;

}  // namespace tarn::format::pq
