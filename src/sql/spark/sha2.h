// The SHA-2 family of FIPS 180-4, of which DuckDB has only SHA-256.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn::sql::spark {

// In hexadecimal. Empty unless `bits` is 224, 256, 384, 512, or 0 for 256.
std::optional<std::string> sha2(std::string_view data, int bits);

}  // namespace tarn::sql::spark
