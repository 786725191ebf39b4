#include "format/hfile.h"

#include <arrow/util/compression.h>
#include <aws/checksums/crc.h>

#include <limits>
#include <vector>

#include "base/error.h"
#include "format/bytes.h"

namespace tarn::format {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDataMagic = "DATABLK*";
constexpr std::string_view kIndexMagic = "IDXROOT2";
constexpr std::string_view kInfoMagic = "FILEINF2";
constexpr std::string_view kTrailerMagic = "TRABLK\"$";
constexpr std::string_view kProtobufMagic = "PBUF";
// No column family, the latest time, and the type "put".
constexpr std::string_view kKeySuffix = "\x00\x7f\xff\xff\xff\xff\xff\xff\xff\x04"sv;
constexpr std::size_t kHeaderBytes = 33;
constexpr std::size_t kTrailerBytes = 4096;
constexpr std::size_t kBlockBytes = 1 << 20;
// Deflate packs no tighter.
constexpr std::uint64_t kMaxRatio = 1100;
constexpr std::uint64_t kGzip = 1;
constexpr std::uint64_t kUncompressed = 2;

enum TrailerField : std::uint8_t {
  kInfoOffset = 1,
  kIndexOffset,
  kIndexBytes,
  kTotalBytes,
  kDataBlocks,
  kMetaBlocks,
  kCells,
  kIndexLevels,
  kFirstBlock,
  kLastBlock,
  kComparator,
  kCodec,
};

struct ProtobufField {
  std::uint64_t id = 0;
  std::uint64_t number = 0;
  std::string_view bytes;
};

std::vector<ProtobufField> read_message(std::string_view bytes) {
  std::vector<ProtobufField> fields;
  for (ByteReader in(bytes); in.remaining() > 0;) {
    const std::uint64_t tag = in.varint();
    if ((tag & 5) != 0) fail(ErrorKind::Corrupt, "an HFile has an unknown kind of field");
    ProtobufField& field = fields.emplace_back(tag >> 3, in.varint());
    if ((tag & 2) != 0) field.bytes = in.take(field.number);
  }
  return fields;
}

void put_number(std::string& out, std::uint64_t id, std::uint64_t value) {
  put_varint(out, id << 3);
  put_varint(out, value);
}

void put_delimited(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out += bytes;
}

void put_bytes(std::string& out, std::uint64_t id, std::string_view bytes) {
  put_varint(out, (id << 3) | 2);
  put_delimited(out, bytes);
}

std::size_t read_big16(ByteReader& in) { return __builtin_bswap16(in.little<std::uint16_t>()); }

// Hadoop's own variable-length numbers.
void skip_hadoop_number(ByteReader& in) {
  const std::uint8_t first = in.byte();
  if (first >= 0x80 && first < 0x90) in.take(8 - (first & 7));
}

void put_hadoop_number(std::string& out, std::uint16_t value) {
  if (value > 0xFF) out += {'\x8e', static_cast<char>(value >> 8)};
  if (value > 0x7F && value <= 0xFF) out += '\x8f';
  out += static_cast<char>(value);
}

const std::uint8_t* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

std::unique_ptr<arrow::util::Codec> gzip() { return unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP)); }

struct Block {
  std::string_view magic;
  std::string content;
};

Block read_block(ByteReader& in, std::uint64_t codec) {
  Block block{in.take(kDataMagic.size())};
  const std::uint32_t stored_bytes = in.big32();
  const std::uint32_t plain_bytes = in.big32();
  in.take(13);  // The previous block, and the kind of checksum. Gzip has its own.
  const std::uint64_t packed_bytes = in.big32() - kHeaderBytes;
  const std::string_view packed = ByteReader(in.take(stored_bytes)).take(packed_bytes);
  if (codec == kUncompressed) return {block.magic, std::string(packed)};
  if (plain_bytes > packed.size() * kMaxRatio) fail(ErrorKind::Corrupt, "an HFile's block has an impossible size");
  block.content.resize(plain_bytes);
  const auto size = gzip()->Decompress(std::ssize(packed), unsigned_bytes(packed), plain_bytes,
                                       reinterpret_cast<std::uint8_t*>(block.content.data()));
  if (unwrap(size, ErrorKind::Corrupt) != plain_bytes) fail_truncated();
  return block;
}

void put_block(std::string& out, std::string_view magic, std::string_view content, std::int64_t previous = -1) {
  constexpr char kCrc32c = 2;
  // One checksum for the whole block: Hudi's reader miscounts them where a block ends near the end of a chunk.
  constexpr std::uint32_t kChunkBytes = 1 << 30;
  const auto codec = gzip();
  std::string packed(codec->MaxCompressedLen(std::ssize(content), unsigned_bytes(content)), '\0');
  packed.resize(unwrap(codec->Compress(std::ssize(content), unsigned_bytes(content), std::ssize(packed),
                                       reinterpret_cast<std::uint8_t*>(packed.data()))));
  const std::size_t start = out.size();
  out += magic;
  put_big32(out, packed.size() + 4);
  put_big32(out, content.size());
  put_big64(out, previous);
  out += kCrc32c;
  put_big32(out, kChunkBytes);
  put_big32(out, kHeaderBytes + packed.size());
  out += packed;
  put_big32(out, aws_checksums_crc32c_ex(unsigned_bytes(out) + start, out.size() - start, 0));
}

std::string cell_key(const std::string& row) {
  if (row.size() > std::numeric_limits<std::int16_t>::max())
    fail(ErrorKind::Invalid, "an HFile's key cannot be {} bytes long", row.size());
  return std::string{static_cast<char>(row.size() >> 8), static_cast<char>(row.size())}.append(row).append(kKeySuffix);
}

std::string info_content(const HFile& file) {
  const auto big32 = [](std::uint32_t value) {
    std::string bytes;
    put_big32(bytes, value);
    return bytes;
  };
  std::size_t key_bytes = 0;
  std::size_t value_bytes = 0;
  for (const auto& [key, value] : file.cells) {
    key_bytes += 2 + key.size() + kKeySuffix.size();
    value_bytes += value.size();
  }
  auto info = file.info;
  info["KEY_VALUE_VERSION"] = big32(1);
  info["MAX_MEMSTORE_TS_KEY"] = info["hfile.CREATE_TIME_TS"] = std::string(8, '\0');
  info["hfile.AVG_KEY_LEN"] = big32(key_bytes / file.cells.size());
  info["hfile.AVG_VALUE_LEN"] = big32(value_bytes / file.cells.size());
  info["hfile.LASTKEY"] = cell_key(file.cells.rbegin()->first);
  std::string pairs;
  for (const auto& [name, value] : info) {
    std::string pair;
    put_bytes(pair, 1, name);
    put_bytes(pair, 2, value);
    put_bytes(pairs, 1, pair);
  }
  std::string content(kProtobufMagic);
  put_delimited(content, pairs);
  return content;
}

void read_info(const Block& block, HFile& file) {
  ByteReader in(block.content);
  if (block.magic != kInfoMagic || in.take(kProtobufMagic.size()) != kProtobufMagic)
    fail(ErrorKind::Corrupt, "an HFile's description is not where its trailer says");
  for (const ProtobufField& pair : read_message(in.take(in.varint()))) {
    const auto parts = read_message(pair.bytes);
    if (parts.size() == 2) file.info[std::string(parts[0].bytes)] = parts[1].bytes;
  }
}

void read_cells(std::string_view content, HFile& file) {
  const bool has_tags = file.info.contains("hfile.MAX_TAGS_LEN");
  const bool has_versions = file.info.contains("KEY_VALUE_VERSION");
  for (ByteReader in(content); in.remaining() > 0;) {
    const std::uint32_t key_bytes = in.big32();
    const std::uint32_t value_bytes = in.big32();
    ByteReader key(in.take(key_bytes));
    const std::string_view row = key.take(read_big16(key));
    file.cells[std::string(row)] = in.take(value_bytes);
    if (has_tags) in.take(read_big16(in));
    if (has_versions) skip_hadoop_number(in);
  }
}

}  // namespace

HFile read_hfile(std::string_view bytes) {
  if (bytes.size() < kTrailerBytes) fail_truncated();
  ByteReader tail(bytes.substr(bytes.size() - kTrailerBytes));
  if (tail.take(kTrailerMagic.size()) != kTrailerMagic || !bytes.ends_with("\0\0\3"sv))
    fail(ErrorKind::Corrupt, "it does not end as an HFile of version 3 does");
  std::map<std::uint64_t, std::uint64_t> trailer = {{kCodec, kUncompressed}};
  for (const ProtobufField& field : read_message(tail.take(tail.varint()))) trailer[field.id] = field.number;
  const std::uint64_t codec = trailer[kCodec];
  if (codec != kGzip && codec != kUncompressed)
    fail(ErrorKind::Unsupported, "an HFile's compression, number {}, is not gzip", codec);
  const auto from = [&](TrailerField offset) {
    ByteReader in(bytes);
    in.take(trailer[offset]);
    return in;
  };
  HFile file;
  ByteReader info = from(kInfoOffset);
  read_info(read_block(info, codec), file);
  if (trailer[kCells] == 0) return file;
  const char* last = from(kLastBlock).position();
  for (ByteReader in = from(kFirstBlock); in.position() <= last;) {
    // Index blocks lie among those of a large file.
    if (const Block block = read_block(in, codec); block.magic == kDataMagic) read_cells(block.content, file);
  }
  if (file.cells.size() != trailer[kCells])
    fail(ErrorKind::Corrupt, "an HFile has {} keys, and says {}", file.cells.size(), trailer[kCells]);
  return file;
}

std::string write_hfile(const HFile& file) {
  if (file.cells.empty()) fail(ErrorKind::Internal, "an HFile needs a key");
  std::string out;
  std::string index;
  std::map<TrailerField, std::uint64_t> trailer = {
      {kMetaBlocks, 0}, {kCells, file.cells.size()}, {kIndexLevels, 1}, {kFirstBlock, 0}, {kCodec, kGzip}};
  std::int64_t previous = -1;
  for (auto cell = file.cells.begin(); cell != file.cells.end();) {
    const std::string first_key = cell_key(cell->first);
    std::string content;
    for (; cell != file.cells.end() && content.size() < kBlockBytes; ++cell) {
      const std::string key = cell_key(cell->first);
      put_big32(content, key.size());
      put_big32(content, cell->second.size());
      content.append(key).append(cell->second).push_back('\0');
    }
    const std::int64_t offset = std::ssize(out);
    put_block(out, kDataMagic, content, std::exchange(previous, offset));
    put_big64(index, offset);
    put_big32(index, out.size() - offset);
    put_hadoop_number(index, first_key.size());
    index += first_key;
    ++trailer[kDataBlocks];
    trailer[kTotalBytes] += kHeaderBytes + content.size();
  }
  trailer[kLastBlock] = previous;
  trailer[kIndexOffset] = out.size();
  trailer[kIndexBytes] = index.size();
  put_block(out, kIndexMagic, index);
  put_block(out, kIndexMagic, "");  // That of meta blocks.
  trailer[kInfoOffset] = out.size();
  put_block(out, kInfoMagic, info_content(file));

  std::string fields;
  for (const auto& [id, value] : trailer) put_number(fields, id, value);
  put_bytes(fields, kComparator, "org.apache.hudi.io.storage.HoodieHBaseKVComparator");
  std::string tail(kTrailerMagic);
  put_delimited(tail, fields);
  tail.resize(kTrailerBytes - 4);
  return out.append(tail).append("\3\0\0\3"sv);
}

}  // namespace tarn::format
