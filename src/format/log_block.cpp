#include "format/log_block.h"

#include <arrow/buffer.h>
#include <arrow/util/base64.h>

#include "base/error.h"

namespace tarn::format {
namespace {

constexpr std::string_view kMagic = "#HUDI#";
constexpr std::uint32_t kLogVersion = 1;
constexpr std::uint32_t kContentVersion = 3;

void read_header(ByteReader& in, BlockHeader& header) {
  for (std::uint32_t count = in.big32(); count > 0; --count) {
    const std::uint32_t key = in.big32();
    if (key > 255) fail_truncated();
    header[static_cast<HeaderKey>(key)] = in.take(in.big32());
  }
}

// Returns the block's size.
std::size_t read_block(const std::shared_ptr<arrow::Buffer>& file, LogBlock& block) {
  const std::string_view rest = std::string_view(*file).substr(block.offset);
  ByteReader in(rest);
  if (in.take(kMagic.size()) != kMagic) fail_truncated();
  const std::uint64_t declared_bytes = in.big64();
  const std::uint32_t version = in.big32();
  const std::uint32_t type = in.big32();
  read_header(in, block.header);
  const std::string_view content = in.take(in.big64());
  BlockHeader footer;
  read_header(in, footer);
  const std::uint64_t trailing_bytes = in.big64();
  const std::size_t size_bytes = rest.size() - in.remaining();
  if (declared_bytes != size_bytes - 14 || trailing_bytes != size_bytes - 8) fail_truncated();
  if (version != kLogVersion || type > static_cast<std::uint32_t>(BlockType::Cdc)) {
    fail(ErrorKind::Unsupported, "the log block at byte {} has version {} and type {}", block.offset, version, type);
  }
  block.type = static_cast<BlockType>(type);
  block.content = arrow::SliceBuffer(file, content.data() - file->data_as<char>(), std::ssize(content));
  return size_bytes;
}

// One 32-bit bitmap in Roaring's portable format.
void read_roaring(ByteReader& in, std::int64_t high, std::vector<std::int64_t>& out) {
  const auto cookie = in.little<std::uint32_t>();
  const bool has_runs = (cookie & 0xFFFF) == 12347;
  if (!has_runs && cookie != 12346) fail(ErrorKind::Corrupt, "its record positions are not a Roaring bitmap");
  const std::size_t count = has_runs ? (cookie >> 16) + 1 : in.little<std::uint32_t>();
  const std::string_view run_flags = in.take(has_runs ? (count + 7) / 8 : 0);
  ByteReader descriptions(in.take(count * 4));
  if (!has_runs || count >= 4) in.take(count * 4);
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t base = high | (std::int64_t{descriptions.little<std::uint16_t>()} << 16);
    const int cardinality = descriptions.little<std::uint16_t>() + 1;
    if (has_runs && ((run_flags[i / 8] >> (i % 8)) & 1) != 0) {
      for (int runs = in.little<std::uint16_t>(); runs > 0; --runs) {
        const int start = in.little<std::uint16_t>();
        const int last = start + in.little<std::uint16_t>();
        for (int value = start; value <= last; ++value) out.push_back(base + value);
      }
    } else if (cardinality <= 4096) {
      for (int n = 0; n < cardinality; ++n) out.push_back(base + in.little<std::uint16_t>());
    } else {
      const std::string_view bits = in.take(8192);
      for (int value = 0; value < 65536; ++value) {
        if (((bits[value / 8] >> (value % 8)) & 1) != 0) out.push_back(base + value);
      }
    }
  }
}

}  // namespace

std::string_view LogBlock::value(HeaderKey key) const {
  const auto found = header.find(key);
  return found == header.end() ? std::string_view() : found->second;
}

std::vector<LogBlock> read_log_blocks(const std::shared_ptr<arrow::Buffer>& file) {
  std::vector<LogBlock> blocks;
  const std::string_view bytes(*file);
  for (std::size_t offset = 0; offset < bytes.size();) {
    LogBlock& block = blocks.emplace_back(LogBlock{.offset = static_cast<std::int64_t>(offset)});
    try {
      offset += read_block(file, block);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Corrupt) throw;
      block.type = BlockType::Corrupt;
      offset = bytes.find(kMagic, offset + 1);
    }
  }
  return blocks;
}

BlockFrame frame_block(BlockType type, const BlockHeader& header, std::size_t content_bytes) {
  std::string middle;
  put_big32(middle, kLogVersion);
  put_big32(middle, static_cast<std::uint32_t>(type));
  put_big32(middle, header.size());
  for (const auto& [key, value] : header) {
    put_big32(middle, static_cast<std::uint32_t>(key));
    put_big32(middle, value.size());
    middle += value;
  }
  put_big64(middle, content_bytes);
  const std::size_t size_bytes = kMagic.size() + 8 + middle.size() + content_bytes + 4 + 8;
  // HoodieLogFileReader narrows lengths to 32 bits.
  if (size_bytes >= (std::size_t{1} << 31)) fail(ErrorKind::Invalid, "rows too large for a log block of 2 GB");
  BlockFrame frame{.before = std::string(kMagic)};
  put_big64(frame.before, size_bytes - 14);
  frame.before += middle;
  put_big32(frame.after, 0);
  put_big64(frame.after, size_bytes - 8);
  return frame;
}

std::string avro_content_prefix(std::size_t rows) {
  std::string prefix;
  put_big32(prefix, kContentVersion);
  put_big32(prefix, rows);
  return prefix;
}

std::vector<ByteReader> avro_block_rows(const arrow::Buffer& content) {
  ByteReader in{std::string_view(content)};
  const std::uint32_t version = in.big32();
  if (version < 1 || version > kContentVersion) fail(ErrorKind::Corrupt, "a data block has version {}", version);
  const std::uint32_t count = in.big32();
  if (count > in.remaining() / 4) fail_truncated();
  std::vector<ByteReader> rows(count);
  for (auto& row : rows) {
    // Each length tells where the next is, so without this every row would wait for memory.
    if (in.remaining() > 4096) {
      for (const int offset : {3840, 3904, 3968, 4032}) __builtin_prefetch(in.position() + offset);
    }
    row = ByteReader(in.take(in.big32()));
  }
  if (in.remaining() != 0) fail(ErrorKind::Corrupt, "a data block holds more than its {} rows", count);
  return rows;
}

std::vector<std::int64_t> decode_positions(std::string_view base64) {
  const std::string bytes = arrow::util::base64_decode(base64);
  ByteReader in(bytes);
  std::vector<std::int64_t> positions;
  for (auto bitmaps = in.little<std::uint64_t>(); bitmaps > 0; --bitmaps) {
    const std::int64_t high = in.little<std::uint32_t>() & 0x7FFFFFFF;
    read_roaring(in, high << 32, positions);
  }
  return positions;
}

}  // namespace tarn::format
