#include "connectors/binlog_values.h"

#include <arrow/util/base64.h>

#include <array>

#include "base/error.h"
#include "connectors/spelling.h"

namespace tarn::connectors {
namespace {

using format::ByteReader;

constexpr std::int64_t kMicrosPerSecond = 1'000'000;

// What a byte or two of a time's fraction count.
std::int64_t fraction_unit(int bytes) { return std::array{0, 10'000, 100, 1}.at(bytes); }

std::int64_t read_fraction(ByteReader& in, int digits) {
  const int bytes = (digits + 1) / 2;
  return static_cast<std::int64_t>(read_big(in, bytes)) * fraction_unit(bytes);
}

std::int64_t clock_seconds(std::uint64_t packed) {
  return static_cast<std::int64_t>(((packed >> 12) * 3600) + (((packed >> 6) & 63) * 60) + (packed & 63));
}

void append_date(std::uint64_t packed, std::string& out) {
  const std::uint64_t months = packed >> 5;
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", months / 13, months % 13, packed & 31);
}

void append_datetime(std::uint64_t packed, std::int64_t microseconds, int digits, std::string& out) {
  append_date(packed >> 17, out);
  append_duration((clock_seconds(packed & 0x1FFFF) * kMicrosPerSecond) + microseconds, digits, out += ' ');
}

// MySQL writes the shortest digits, with an exponent only beyond fifteen places.
void append_double(double value, std::string& out) {
  std::string shortest = fmt::format("{}", std::abs(value));
  const std::size_t mark = std::min(shortest.find('e'), shortest.size());
  int point = static_cast<int>(std::min(shortest.find('.'), mark));
  if (mark < shortest.size()) point += std::stoi(shortest.substr(mark + 1));
  std::string digits = shortest.substr(0, mark);
  std::erase(digits, '.');
  for (; digits.size() > 1 && digits[0] == '0'; --point) digits.erase(0, 1);
  digits.resize(std::max<std::size_t>(1, digits.find_last_not_of('0') + 1));
  const int count = static_cast<int>(digits.size());
  if (std::signbit(value)) out += '-';
  if (point < -14 || (point > 15 && count <= point)) {
    out += fmt::format("{}{}{}e{}", digits[0], count > 1 ? "." : "", digits.substr(1), point - 1);
  } else if (point <= 0) {
    out += "0." + std::string(-point, '0') + digits;
  } else {
    out += point < count ? digits.insert(point, ".") : digits + std::string(point - count, '0') + ".0";
  }
}

void append_string(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  out += '"';
  for (const char c : text) {
    if (const std::size_t known = kEscaped.find(c); known != std::string_view::npos) {
      (out += '\\') += R"("\bfnrt)"[known];
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

// A value of one of MySQL's own types within a document.
void append_opaque(ByteReader& in, std::string& out) {
  enum Type : std::uint8_t { kTimestamp = 7, kDate = 10, kTime = 11, kDatetime = 12, kDecimal = 246 };
  const int type = in.byte();
  const std::string_view bytes = in.take(in.varint());
  ByteReader value(bytes);
  if (type == kDecimal) {
    const int precision = value.byte();
    const int scale = value.byte();
    return read_decimal(value, precision, scale, out);
  }
  if (type != kTimestamp && (type < kDate || type > kDatetime)) {
    constexpr std::size_t kLineLength = 76;
    std::string text = arrow::util::base64_encode(bytes);
    for (std::size_t at = kLineLength; at < text.size(); at += kLineLength + 1) text.insert(at, "\n");
    return append_string(fmt::format("base64:type{}:{}", type, text), out);
  }
  const auto packed = value.little<std::int64_t>();
  const std::int64_t whole = std::abs(packed) >> 24;
  const std::int64_t fraction = std::abs(packed) & 0xFF'FFFF;
  out += '"';
  if (type == kDate) append_date(whole >> 17, out);
  if (type == kTime)
    append_duration((packed < 0 ? -1 : 1) * ((clock_seconds(whole) * kMicrosPerSecond) + fraction), 6, out);
  if (type == kDatetime || type == kTimestamp) append_datetime(whole, fraction, 6, out);
  out += '"';
}

enum JsonType : std::uint8_t {
  kLargeArray = 3,  // Before it: small and large objects, and small arrays.
  kLiteral,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kDouble,
  kString,
  kOpaque = 15,
};

void append_value(int type, std::string_view bytes, int depth, std::string& out);

void append_container(int type, std::string_view bytes, int depth, std::string& out) {
  const bool is_object = type < 2;
  const int width = type % 2 == 0 ? 2 : 4;
  const auto from = [&](std::uint64_t offset) { return bytes.substr(std::min<std::size_t>(offset, bytes.size())); };
  ByteReader keys(bytes);
  const std::uint64_t count = read_little(keys, width);
  keys.take(width);
  ByteReader values = keys;
  values.take(is_object ? count * (width + 2) : 0);
  out += is_object ? '{' : '[';
  for (std::uint64_t i = 0; i < count; ++i) {
    if (i > 0) out += ", ";
    if (is_object) {
      ByteReader key(from(read_little(keys, width)));
      append_string(key.take(read_little(keys, 2)), out);
      out += ": ";
    }
    const int inner = values.byte();
    const bool is_inline = inner >= kLiteral && inner <= (width == 2 ? kUint16 : kUint32);
    append_value(inner, is_inline ? values.take(width) : from(read_little(values, width)), depth + 1, out);
  }
  out += is_object ? '}' : ']';
}

void append_value(int type, std::string_view bytes, int depth, std::string& out) {
  constexpr int kMaxDepth = 101;  // MySQL's own limit.
  if (depth > kMaxDepth) fail(ErrorKind::Corrupt, "a JSON value in the binary log nests too deeply");
  if (type <= kLargeArray) return append_container(type, bytes, depth, out);
  ByteReader in(bytes);
  switch (type) {
    case kLiteral:
      out += std::array{"null", "true", "false"}.at(in.byte());
      return;
    case kInt16:
      out += std::to_string(in.little<std::int16_t>());
      return;
    case kInt32:
      out += std::to_string(in.little<std::int32_t>());
      return;
    case kInt64:
      out += std::to_string(in.little<std::int64_t>());
      return;
    case kUint16:
    case kUint32:
    case kUint64:
      out += std::to_string(read_little(in, 2 << ((type - kUint16) / 2)));
      return;
    case kDouble:
      return append_double(in.little<double>(), out);
    case kString:
      return append_string(in.take(in.varint()), out);
    case kOpaque:
      return append_opaque(in, out);
    default:
      fail(ErrorKind::Corrupt, "a JSON value in the binary log has the unknown type {}", type);
  }
}

}  // namespace

std::uint64_t read_little(ByteReader& in, int bytes) {
  std::uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value |= std::uint64_t{in.byte()} << (8 * (i % 8));
  return value;
}

std::uint64_t read_big(ByteReader& in, int bytes) {
  std::uint64_t value = 0;
  for (int i = 0; i < bytes; ++i) value = (value << 8) | in.byte();
  return value;
}

// Groups of nine digits in four bytes, with shorter ones at both ends. A negative number has every bit flipped.
void read_decimal(ByteReader& in, int precision, int scale, std::string& out) {
  static constexpr std::array kBytes = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  const bool is_negative = (ByteReader(in).byte() & 0x80) == 0;
  bool is_first = true;
  const auto read_group = [&](int digits) {
    if (digits == 0) return;
    const int bits = 8 * kBytes.at(digits);
    std::uint64_t group = read_big(in, bits / 8);
    if (std::exchange(is_first, false)) group ^= std::uint64_t{1} << (bits - 1);
    if (is_negative) group ^= (std::uint64_t{1} << bits) - 1;
    fmt::format_to(std::back_inserter(out), "{:0{}}", group, digits);
  };
  if (is_negative) out += '-';
  const std::size_t start = out.size();
  out += '0';
  read_group((precision - scale) % 9);
  for (int i = 0; i < (precision - scale) / 9; ++i) read_group(9);
  out.erase(start, std::min(out.find_first_not_of('0', start), out.size() - 1) - start);
  if (scale > 0) out += '.';
  for (int left = scale; left > 0; left -= 9) read_group(std::min(left, 9));
}

void read_date(ByteReader& in, std::string& out) {
  const std::uint64_t packed = read_little(in, 3);
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", packed >> 9, (packed >> 5) & 15, packed & 31);
}

void read_datetime(ByteReader& in, int digits, std::string& out) {
  const std::uint64_t packed = read_big(in, 5) & 0x7F'FFFF'FFFF;
  append_datetime(packed, read_fraction(in, digits), digits, out);
}

void read_timestamp(ByteReader& in, int digits, std::string& out) {
  const std::int64_t seconds = in.big32();
  const std::int64_t moment = (seconds * kMicrosPerSecond) + read_fraction(in, digits);
  if (moment == 0) return append_datetime(0, 0, digits, out);
  append_moment(moment, out, digits);
}

// One biased number, with the fraction in its low bytes.
void read_time(ByteReader& in, int digits, std::string& out) {
  const int bytes = (digits + 1) / 2;
  const std::int64_t packed =
      static_cast<std::int64_t>(read_big(in, 3 + bytes)) - (std::int64_t{0x80'0000} << (8 * bytes));
  const std::int64_t size = std::abs(packed);
  const std::int64_t fraction = (size & ((1 << (8 * bytes)) - 1)) * fraction_unit(bytes);
  append_duration((packed < 0 ? -1 : 1) * ((clock_seconds(size >> (8 * bytes)) * kMicrosPerSecond) + fraction), digits,
                  out);
}

void read_json(std::string_view bytes, std::string& out) {
  if (bytes.empty()) {
    out += "null";
  } else {
    append_value(static_cast<unsigned char>(bytes[0]), bytes.substr(1), 0, out);
  }
}

}  // namespace tarn::connectors
