#include "sources/utf8.h"

#include <fmt/format.h>
#include <simdjson.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/encoding.h"

namespace tarn::sources {

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  std::size_t i = 0;
  for (; i + sizeof bits <= text.size(); i += sizeof bits) {
    std::uint64_t word = 0;
    std::memcpy(&word, &text[i], sizeof word);
    bits |= word;
  }
  for (; i < text.size(); ++i) bits |= static_cast<unsigned char>(text[i]);
  return (bits & 0x8080808080808080ULL) == 0;
}

bool is_utf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text); }

std::size_t character_size(std::string_view text) {
  if (text.empty()) return 0;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
  std::int32_t size = 0;
  UChar32 character = 0;
  U8_NEXT(bytes, size, length, character);  // NOLINT(bugprone-*): ICU's macro
  return character < 0 ? 0 : size;
}

std::string escape_invalid(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    result += size > 0 ? std::string(text.substr(0, size)) : fmt::format("\\x{:02X}", text.front());
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

std::string json_string(std::string_view text) { return quote_json(escape_invalid(text)); }

std::string shown(std::string_view text) {
  constexpr std::size_t kMaxBytes = 60;
  std::size_t size = 0;
  while (size < std::min(text.size(), kMaxBytes)) size += std::max<std::size_t>(character_size(text.substr(size)), 1);
  std::string result = "'";
  for (const char c : escape_invalid(text.substr(0, size))) {
    result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02X}", c) : std::string(1, c);
  }
  return result + (size < text.size() ? "...'" : "'");
}

}  // namespace tarn::sources
