#include "server/postgres/binary.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "server/postgres/wire.h"
#include "sql/postgres/types.h"

namespace tarn::server::postgres {
namespace {

using namespace oid;

constexpr std::int64_t kDayUs = 86'400'000'000;
constexpr std::int64_t kNegative = 0x4000;
// The calendar repeats after this long, which lets std::chrono's short years stand for any.
constexpr std::int64_t kCycleDays = 146'097;
constexpr std::chrono::sys_days kEpoch = std::chrono::year(2000) / 1 / 1;

[[noreturn]] void refuse(std::uint32_t oid) {
  fail(ErrorKind::Invalid, "a value is no {}", sql::postgres_type(oid)->sql_name);
}

template <class Number>
Number parse(std::string_view text, std::uint32_t oid, int base = 10) {
  Number value = 0;
  std::from_chars_result read{};
  if constexpr (std::is_integral_v<Number>) {
    read = std::from_chars(text.begin(), text.end(), value, base);
  } else {
    read = std::from_chars(text.begin(), text.end(), value);
  }
  if (read.ec != std::errc() || read.ptr != text.end()) refuse(oid);
  return value;
}

std::int64_t fitted(__int128 microseconds, std::uint32_t oid) {
  if (microseconds != static_cast<std::int64_t>(microseconds)) refuse(oid);
  return static_cast<std::int64_t>(microseconds);
}

std::int64_t parse_days(std::string_view date, bool is_bc) {
  const std::vector<std::string> parts = split(date, '-');
  if (parts.size() != 3) refuse(kDate);
  const std::int64_t typed = parse<int>(parts[0], kDate);
  const std::int64_t years = (is_bc ? 1 - typed : typed) - 2000;
  const std::chrono::sys_days day = std::chrono::year(2000 + static_cast<int>(years % 400)) /
                                    parse<int>(parts[1], kDate) / parse<int>(parts[2], kDate);
  return (day - kEpoch).count() + (years / 400 * kCycleDays);
}

// [-]H[:M[:S[.fraction]]]
std::int64_t parse_microseconds(std::string_view time) {
  const bool is_negative = time.starts_with('-');
  if (is_negative || time.starts_with('+')) time.remove_prefix(1);
  std::vector<std::string> parts = split(time.substr(0, time.find('.')), ':');
  parts.resize(3, "0");
  std::string fraction(time.substr(std::min(time.find('.'), time.size() - 1) + 1));
  fraction.resize(6, '0');
  __int128 total = 0;
  for (const std::string& part : parts) total = (total * 60) + parse<std::int64_t>(part, kTime);
  total = (total * 1'000'000) + parse<std::int64_t>(fraction, kTime);
  return fitted(is_negative ? -total : total, kTime);
}

std::int64_t parse_moment(const std::string& text, bool is_date) {
  const std::int64_t most =
      is_date ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  if (text.ends_with("infinity")) return text.starts_with('-') ? -most - 1 : most;
  const std::vector<std::string> parts = split(text, ' ');
  const std::int64_t days = parse_days(parts[0], parts.back() == "BC");
  if (is_date) return days;
  if (parts.size() < 2) refuse(kTimestamp);
  const std::size_t zone = parts[1].find_first_of("+-");
  const std::int64_t offset = zone == std::string::npos ? 0 : parse_microseconds(parts[1].substr(zone));
  return fitted((__int128{days} * kDayUs) + parse_microseconds(parts[1].substr(0, zone)) - offset, kTimestamp);
}

std::string time_text(std::int64_t us) {
  return fmt::format("{:02}:{:02}:{:02}.{:06}", us / 3'600'000'000, us / 60'000'000 % 60, us / 1'000'000 % 60,
                     us % 1'000'000);
}

std::string date_text(std::int64_t days) {
  const std::chrono::year_month_day date(kEpoch + std::chrono::days(days % kCycleDays));
  const std::int64_t year = static_cast<int>(date.year()) + (days / kCycleDays * 400);
  return fmt::format("{:04}-{:02}-{:02}{}", year > 0 ? year : 1 - year, static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), year > 0 ? "" : " (BC)");
}

std::string moment_text(std::int64_t value, std::uint32_t oid) {
  const std::int64_t most =
      oid == kDate ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int64_t>::max();
  if (value == most || value == -most - 1) return value > 0 ? "infinity" : "-infinity";
  if (oid == kDate) return date_text(value);
  const std::int64_t within_day = ((value % kDayUs) + kDayUs) % kDayUs;
  const std::int64_t days = (value / kDayUs) - (value % kDayUs < 0 ? 1 : 0);
  return fmt::format("{} {}{}", date_text(days), time_text(within_day), oid == kTimestampTz ? "+00" : "");
}

Writer interval_bytes(const std::string& text) {
  const std::vector<std::string> words = split(text, ' ');
  std::int64_t months = 0;
  std::int64_t days = 0;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    const std::int64_t count = parse<int>(words[i], kInterval);
    (words[i + 1].starts_with("day") ? days : months) += words[i + 1].starts_with("year") ? count * 12 : count;
  }
  return Writer().number(words.size() % 2 == 1 ? parse_microseconds(words.back()) : 0, 8).int32(days).int32(months);
}

// Digits in base 10,000, and the place of the first.
Writer numeric_bytes(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  std::string digits = std::string((4 - (whole.size() % 4)) % 4, '0').append(whole).append(fraction);
  digits.resize((digits.size() + 3) / 4 * 4, '0');
  Writer out;
  out.int16(std::ssize(digits) / 4)
      .int16(((std::ssize(whole) + 3) / 4) - 1)
      .int16(is_negative ? kNegative : 0)
      .int16(std::ssize(fraction));
  for (std::size_t i = 0; i < digits.size(); i += 4)
    out.int16(parse<int>(std::string_view(digits).substr(i, 4), kNumeric));
  return out;
}

std::string numeric_text(Reader& in) {
  constexpr int kMaxDigits = 80;
  std::vector<std::uint16_t> groups(in.count());
  const int weight = in.int16();
  const std::uint16_t sign = in.count();
  const int scale = in.count();
  if (sign != 0 && sign != kNegative) return sign == 0xC000 ? "NaN" : (sign == 0xD000 ? "Infinity" : "-Infinity");
  // Eight bytes could otherwise stand for 100 KB of zeros.
  if (weight * 4 >= kMaxDigits || scale > kMaxDigits)
    fail(ErrorKind::Invalid, "a numeric has at most {} digits on each side of its point", kMaxDigits);
  for (std::uint16_t& group : groups) group = in.count();
  const auto at = [&](int place) {
    return weight - place >= 0 && weight - place < std::ssize(groups) ? groups[weight - place] : 0;
  };
  std::string text = fmt::format("{}{}", sign == 0 ? "" : "-", at(std::max(weight, 0)));
  for (int place = weight - 1; place >= 0; --place) text += fmt::format("{:04}", at(place));
  std::string fraction;
  for (int place = -1; std::ssize(fraction) < scale; --place) fraction += fmt::format("{:04}", at(place));
  return scale == 0 ? text : text + "." + fraction.substr(0, scale);
}

std::string decode(Reader& in, std::uint32_t oid) {
  const auto fixed = [&] { return in.number(sql::postgres_type(oid)->size_bytes); };
  switch (oid) {
    case kBool:
      return fixed() != 0 ? "t" : "f";
    case kInt2:
    case kInt4:
    case kInt8:
      return std::to_string(fixed());
    case kOid:
      return std::to_string(static_cast<std::uint32_t>(fixed()));
    case kFloat4:
      return fmt::to_string(std::bit_cast<float>(in.int32()));
    case kFloat8:
      return fmt::to_string(std::bit_cast<double>(fixed()));
    case kNumeric:
      return numeric_text(in);
    case kTime:
      return time_text(fixed());
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      return moment_text(fixed(), oid);
    case kInterval: {
      const std::int64_t us = in.number(8);
      const std::int32_t days = in.int32();
      return fmt::format("{} months {} days {} microseconds", in.int32(), days, us);
    }
    case kUuid:
      return bytea_text(in.bytes(16)).substr(2);
    case kBytea:
      return bytea_text(in.bytes(in.rest().size()));
    default:
      if (oid == kJsonb) in.bytes(1);
      return std::string(in.bytes(in.rest().size()));
  }
}

}  // namespace

std::string bytea_text(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "\\x";
  for (const unsigned char byte : bytes) (text += kDigits[byte >> 4]) += kDigits[byte & 15];
  return text;
}

std::string bytea_bytes(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x")) {
    if (text.size() % 2 != 0) refuse(kBytea);
    for (std::size_t i = 2; i < text.size(); i += 2)
      bytes += static_cast<char>(parse<std::uint8_t>(text.substr(i, 2), kBytea, 16));
    return bytes;
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_octal = text[i] == '\\' && !text.substr(i).starts_with("\\\\");
    bytes += is_octal ? static_cast<char>(parse<std::uint8_t>(text.substr(i + 1, 3), kBytea, 8)) : text[i];
    if (text[i] == '\\') i += is_octal ? 3 : 1;
  }
  return bytes;
}

std::string to_binary(const std::string& text, std::uint32_t oid) {
  const auto fixed = [&](std::int64_t value) {
    return Writer().number(value, sql::postgres_type(oid)->size_bytes).bytes;
  };
  switch (oid) {
    case kBool:
      return fixed(text == "t" ? 1 : 0);
    case kInt2:
      return fixed(parse<std::int16_t>(text, oid));
    case kInt4:
      return fixed(parse<std::int32_t>(text, oid));
    case kInt8:
      return fixed(parse<std::int64_t>(text, oid));
    case kFloat4:
      return fixed(std::bit_cast<std::int32_t>(parse<float>(text, oid)));
    case kFloat8:
      return fixed(std::bit_cast<std::int64_t>(parse<double>(text, oid)));
    case kNumeric:
      return numeric_bytes(text).bytes;
    case kTime:
      return fixed(parse_microseconds(text));
    case kDate:
    case kTimestamp:
    case kTimestampTz:
      return fixed(parse_moment(text, oid == kDate));
    case kInterval:
      return interval_bytes(text).bytes;
    case kUuid:
      return bytea_bytes("\\x" + join(split(text, '-'), ""));
    case kBytea:
      return bytea_bytes(text);
    default:
      return text;
  }
}

std::string from_binary(std::string_view bytes, std::uint32_t oid) {
  Reader in(bytes);
  std::string text = decode(in, oid);
  if (!in.rest().empty()) refuse(oid);
  return text;
}

}  // namespace tarn::server::postgres
