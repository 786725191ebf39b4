// How bytes and text are spelt for others: UTF-8, hexadecimal and JSON.
#pragma once

#include <string>
#include <string_view>

namespace tarn {

// False for the later bytes of a UTF-8 character.
inline bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::string to_hex(std::string_view bytes);

// Valid UTF-8 as a JSON string.
std::string quote_json(std::string_view text);

}  // namespace tarn
