#include "format/page_compression.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "base/error.h"

namespace tarn::format {

Effort least_effort(std::string_view page) {
  constexpr std::size_t kSampleBytes = 24 << 10;
  constexpr std::array kEfforts = {Effort::BytesOnly, Effort::Light, Effort::Usual};
  if (page.size() < 8 * kSampleBytes) return Effort::Usual;
  std::array<std::size_t, kEfforts.size()> sizes{};
  std::ranges::transform(kEfforts, sizes.begin(), [&](Effort effort) {
    return compress(page.substr(page.size() / 2, kSampleBytes), effort).size();
  });
  const std::size_t enough = std::ranges::min(sizes) * 21 / 20;
  return kEfforts.at(std::ranges::find_if(sizes, [&](std::size_t size) { return size <= enough; }) - sizes.begin());
}

std::string_view compress(std::string_view bytes, Effort effort) {
  constexpr std::size_t kKeptBytes = 4 << 20;
  constexpr std::array kLevels = {-100'000, -3, 1};
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  thread_local std::vector<char> room;
  const std::size_t most = ZSTD_compressBound(bytes.size());
  if (room.size() < most || room.size() > std::max(most, kKeptBytes)) room = std::vector<char>(most);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevels.at(static_cast<std::size_t>(effort)));
  // Levels below 1 would leave out the Huffman coding, which is most of the gain on numbers and identifiers.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  const std::size_t size_bytes = ZSTD_compress2(context.get(), room.data(), room.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size_bytes) != 0)
    fail(ErrorKind::Internal, "cannot compress a page: {}", ZSTD_getErrorName(size_bytes));
  return {room.data(), size_bytes};
}

}  // namespace tarn::format
