// The binary forms of PostgreSQL's plain types, to and from their text forms.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tarn::server::postgres {

// Any other type's binary form is taken to be its text. These throw Invalid for what is no such value.
std::string to_binary(const std::string& text, std::uint32_t oid);
std::string from_binary(std::string_view bytes, std::uint32_t oid);

std::string bytea_text(std::string_view bytes);
std::string bytea_bytes(std::string_view text);

}  // namespace tarn::server::postgres
