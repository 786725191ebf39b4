// zstd for Parquet pages, with no more effort than a column repays.
#pragma once

#include <cstdint>
#include <string_view>

namespace tarn::format {

enum class Effort : std::uint8_t {
  BytesOnly,  // No search for repeats. Three times as quick, and quicker to read.
  Light,
  Usual,  // Level 1.
};

// The least that comes within a twentieth of the best, on a sample. Meant for a page of short values.
Effort least_effort(std::string_view page);

// Valid until the thread's next call.
std::string_view compress(std::string_view bytes, Effort effort);

}  // namespace tarn::format
