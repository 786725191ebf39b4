#include "format/bytes.h"

#include <array>

#include "base/error.h"

namespace tarn::format {

void fail_truncated() { fail(ErrorKind::Corrupt, "a value runs past the end of its data"); }

void put_varint(std::string& out, std::uint64_t value) {
  std::array<char, 10> buffer{};
  out.append(buffer.data(), write_varint(buffer.data(), value));
}

void put_avro_bytes(std::string& out, std::string_view bytes) {
  put_zigzag(out, static_cast<std::int64_t>(bytes.size()));
  out += bytes;
}

Int128 read_big_integer(std::string_view bytes) {
  const bool negative = !bytes.empty() && (bytes.front() & 0x80) != 0;
  for (; bytes.size() > 16; bytes.remove_prefix(1)) {
    if (bytes.front() != (negative ? '\xff' : '\0')) fail(ErrorKind::Corrupt, "a decimal has more than 38 digits");
  }
  auto value = static_cast<unsigned __int128>(negative ? -1 : 0);
  for (const char byte : bytes) value = (value << 8) | static_cast<std::uint8_t>(byte);
  return static_cast<Int128>(value);
}

int big_integer_size(Int128 value) {
  int size_bytes = 1;
  for (; value < -128 || value > 127; value >>= 8) ++size_bytes;
  return size_bytes;
}

char* write_big_integer(char* out, Int128 value, int size_bytes) {
  for (int i = size_bytes - 1; i >= 0; --i, value >>= 8) out[i] = static_cast<char>(value);
  return out + size_bytes;
}

}  // namespace tarn::format
