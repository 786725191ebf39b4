#include "base/byte_size.h"

#include <charconv>

#include "base/text.h"

namespace tarn {

std::optional<std::int64_t> parse_byte_size(std::string_view text) {
  double amount = 0;
  const char* rest = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed).ptr;
  const std::string unit = lower(trim({rest, text.end()}));
  for (const std::string letter : {"k", "m", "g", "t"}) {
    amount *= 1024;
    const bool matches = unit == letter || unit == letter + "b" || unit == letter + "ib";
    if (matches && amount >= 1 && amount < 0x1p62) return static_cast<std::int64_t>(amount);
  }
  return std::nullopt;
}

}  // namespace tarn
