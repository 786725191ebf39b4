#include "connectors/cells.h"

#include <algorithm>

namespace tarn::connectors {

std::string_view Arena::copy(std::string_view text) {
  constexpr std::size_t kBlockBytes = 120 << 10;  // Small enough for the allocator to reuse.
  constexpr std::size_t kPaddingBytes = 64;
  const std::size_t needed = text.size() + kPaddingBytes;
  if (blocks_.empty() || blocks_.back().capacity() - blocks_.back().size() < needed)
    blocks_.emplace_back().reserve(std::max(kBlockBytes, needed));
  std::string& block = blocks_.back();
  block.append(text);
  size_bytes_ += text.size();
  return std::string_view(block).substr(block.size() - text.size());
}

}  // namespace tarn::connectors
