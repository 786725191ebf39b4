// Sizes as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tarn {

// Such as 512MB or 1.5g. Units are powers of 1024, as in Spark, whether spelled G, GB or GiB.
std::optional<std::int64_t> parse_byte_size(std::string_view text);

}  // namespace tarn
