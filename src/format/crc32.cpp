// The CRC-32 of pages and index segments. The library has no quick routine for it on x86.
#include <aws/checksums/crc.h>
#include <immintrin.h>

#include <array>
#include <cstring>

#include "format/bytes.h"

namespace tarn::format {
namespace {

constexpr std::size_t kLanes = 4;
constexpr std::size_t kStepBytes = kLanes * sizeof(__m128i);

std::uint32_t by_table(std::string_view bytes, std::uint32_t so_far) {
  // The library picks its routine on first use, without a lock.
  [[maybe_unused]] static const std::uint32_t warmed = aws_checksums_crc32_ex(nullptr, 0, 0);
  return aws_checksums_crc32_ex(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), so_far);
}

// Carry-less products fold each 64 bytes into the next, which leaves 64 with the same remainder as all of them.
[[gnu::target("pclmul")]] std::uint32_t by_folding(std::string_view bytes) {
  // x^480 and x^544 modulo the polynomial, reflected.
  const __m128i factors = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
  std::array<char, kStepBytes> folded{};
  std::memcpy(folded.data(), bytes.data(), kStepBytes);
  for (std::size_t i = 0; i < 4; ++i) folded.at(i) = static_cast<char>(~folded.at(i));
  auto* const lanes = reinterpret_cast<__m128i*>(folded.data());
  for (bytes.remove_prefix(kStepBytes); bytes.size() >= kStepBytes; bytes.remove_prefix(kStepBytes)) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const __m128i before = _mm_loadu_si128(lanes + lane);
      const __m128i next = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data()) + lane);
      _mm_storeu_si128(lanes + lane,
                       _mm_clmulepi64_si128(before, factors, 0) ^ _mm_clmulepi64_si128(before, factors, 0x11) ^ next);
    }
  }
  return by_table(bytes, by_table({folded.data(), folded.size()}, ~std::uint32_t{0}));
}

}  // namespace

std::uint32_t crc32(std::string_view bytes) {
  return bytes.size() >= 2 * kStepBytes && __builtin_cpu_supports("pclmul") ? by_folding(bytes) : by_table(bytes, 0);
}

}  // namespace tarn::format
