// Values between tarn's text and the forms that PostgreSQL's clients send and expect.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/client.h"

namespace tarn::server::postgres {

// `text` is as SQL casts it to VARCHAR, or JSON if it nests.
std::string to_wire(std::string text, std::uint32_t oid, bool is_binary);

// Text that SQL can cast to the type. Throws Invalid for bytes that are no such value.
std::string from_wire(std::string_view bytes, std::uint32_t oid, bool is_binary);

// SQL's name for the type of a parameter. Empty where its place is to decide.
std::string parameter_type(std::uint32_t oid, const std::optional<std::string>& text);

}  // namespace tarn::server::postgres
