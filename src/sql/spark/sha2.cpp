#include "sql/spark/sha2.h"

#include <arrow/util/basic_decimal.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

namespace tarn::sql::spark {
namespace {

// The first 64 bits after the point of a square or cube root, found bit by bit.
std::uint64_t root_fraction(int number, int degree) {
  using Big = arrow::BasicDecimal256;
  const Big scaled = Big(number) <<= 64 * degree;
  Big root;
  for (int bit = 67; bit >= 0; --bit) {
    const Big tried = root + (Big(1) <<= bit);
    if ((degree == 2 ? tried * tried : tried * tried * tried) <= scaled) root = tried;
  }
  return root.low_bits();
}

// The standard defines its constants as roots of the first primes.
struct Constants {
  Constants() {
    for (int number = 2, found = 0; found < 80; ++number) {
      int divisor = 2;
      while (number % divisor != 0) ++divisor;
      if (divisor < number) continue;
      if (found < 16) starts.at(found) = root_fraction(number, 2);
      rounds.at(found++) = root_fraction(number, 3);
    }
  }

  std::array<std::uint64_t, 16> starts{};
  std::array<std::uint64_t, 80> rounds{};
};

const Constants& constants() {
  static const Constants kConstants;
  return kConstants;
}

template <class Word>
void compress(std::array<Word, 8>& state, std::string_view block) {
  constexpr bool kLong = sizeof(Word) == 8;
  constexpr std::size_t kRounds = kLong ? 80 : 64;
  using Turns = std::array<std::array<int, 3>, 4>;
  constexpr Turns kTurns = kLong ? Turns{{{1, 8, 7}, {19, 61, 6}, {28, 34, 39}, {14, 18, 41}}}
                                 : Turns{{{7, 18, 3}, {17, 19, 10}, {2, 13, 22}, {6, 11, 25}}};
  const auto mix = [&](Word x, std::size_t which) -> Word {
    const auto& by = kTurns[which];
    return std::rotr(x, by[0]) ^ std::rotr(x, by[1]) ^ (which < 2 ? x >> by[2] : std::rotr(x, by[2]));
  };
  std::array<Word, kRounds> words{};
  for (std::size_t i = 0; i < block.size(); ++i) {
    words[i / sizeof(Word)] = (words[i / sizeof(Word)] << 8) | static_cast<unsigned char>(block[i]);
  }
  const auto& rounds = constants().rounds;
  std::array<Word, 8> work = state;
  for (std::size_t i = 0; i < kRounds; ++i) {
    if (i >= 16) words[i] = words[i - 16] + mix(words[i - 15], 0) + words[i - 7] + mix(words[i - 2], 1);
    const auto [a, b, c, d, e, f, g, h] = work;
    const Word sum = h + mix(e, 3) + ((e & f) ^ (~e & g)) + static_cast<Word>(rounds[i] >> (kLong ? 0 : 32)) + words[i];
    work = {sum + mix(a, 2) + ((a & b) ^ (a & c) ^ (b & c)), a, b, c, d + sum, e, f, g};
  }
  for (std::size_t i = 0; i < 8; ++i) state[i] += work[i];
}

template <class Word>
std::string digest(std::string_view data, std::size_t bits) {
  constexpr std::size_t kBlock = 16 * sizeof(Word);
  const bool is_cut_short = bits < 64 * sizeof(Word);
  std::array<Word, 8> state{};
  for (std::size_t i = 0; i < 8; ++i) state[i] = constants().starts[is_cut_short ? i + 8 : i] >> (bits == 256 ? 32 : 0);

  std::string padded = std::string(data) + '\x80';
  padded.resize((padded.size() + (2 * sizeof(Word)) + kBlock - 1) / kBlock * kBlock);
  for (std::size_t i = 0; i < 8; ++i) padded[padded.size() - 1 - i] = static_cast<char>(data.size() * 8 >> (8 * i));
  for (std::size_t at = 0; at < padded.size(); at += kBlock)
    compress(state, std::string_view(padded).substr(at, kBlock));

  std::string hex;
  for (const Word word : state) hex += fmt::format("{:0{}x}", word, 2 * sizeof(Word));
  return hex.substr(0, bits / 4);
}

}  // namespace

std::optional<std::string> sha2(std::string_view data, int bits) {
  if (bits == 0) bits = 256;
  if (bits == 224 || bits == 256) return digest<std::uint32_t>(data, bits);
  if (bits == 384 || bits == 512) return digest<std::uint64_t>(data, bits);
  return std::nullopt;
}

}  // namespace tarn::sql::spark
