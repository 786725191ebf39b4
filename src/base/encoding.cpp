#include "base/encoding.h"

namespace tarn {

std::string to_hex(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

std::string quote_json(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    if (const std::size_t named = std::string_view("\"\\\n\r\t").find(c); named != std::string_view::npos) {
      out.append(1, '\\').append(1, "\"\\nrt"[named]);
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += "\\u00" + to_hex({&c, 1});
    } else {
      out += c;
    }
  }
  return out + '"';
}

}  // namespace tarn
