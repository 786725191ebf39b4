#include "connectors/spelling.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/base64.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"
#include "sources/utf8.h"

namespace tarn::connectors {
namespace {

using Id = arrow::Type;

constexpr std::int64_t kMicrosPerSecond = 1'000'000;
constexpr std::int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;
constexpr std::int64_t kFirstMoment = -719'162 * kMicrosPerDay;        // 0001-01-01
constexpr std::int64_t kLastMoment = (2'932'897 * kMicrosPerDay) - 1;  // The end of 9999-12-31.

[[noreturn]] void refuse(std::string_view text, std::string_view what) {
  fail(ErrorKind::Invalid, "{} is not {}", sources::shown(text), what);
}

bool has_zone(const arrow::DataType& type) {
  return type.id() == Id::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

void append_digits(std::int64_t value, int width, std::string& out) {
  out.append(width, '0');
  for (std::size_t at = out.size(); value > 0; value /= 10) out[--at] = static_cast<char>('0' + (value % 10));
}

bool is_base64(std::string_view text) {
  const std::string_view body = text.substr(0, text.find_last_not_of('=') + 1);
  const auto is_digit = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/'; };
  return text.size() % 4 == 0 && text.size() - body.size() <= 2 && std::ranges::all_of(body, is_digit);
}

std::string from_base64(std::string_view text) {
  if (!is_base64(text)) refuse(text, "base64");
  return arrow::util::base64_decode(text);
}

std::string from_base64_decimal(std::string_view text, int scale) {
  const std::string bytes = from_base64(text);
  const auto number = arrow::Decimal256::FromBigEndian(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                       static_cast<std::int32_t>(bytes.size()));
  constexpr int kMostDigits = 76;
  if (!number.ok() || scale < 0 || scale > kMostDigits) refuse(text, "a decimal of at most 76 digits");
  std::string digits = number->ToIntegerString();
  if (scale == 0) return digits;
  const int sign = number->IsNegative() ? 1 : 0;
  digits.insert(sign, std::max<std::ptrdiff_t>(0, scale + 1 + sign - std::ssize(digits)), '0');
  return digits.insert(digits.size() - scale, 1, '.');
}

std::string from_scaled_decimal(std::string_view text) {
  const auto object = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  const bool is_complete = object.contains("scale") && object.contains("value");
  if (!is_complete || !object["scale"].is_number_integer() || !object["value"].is_string())
    refuse(text, "a decimal with a scale and a value");
  return from_base64_decimal(object["value"].get<std::string>(), object["scale"].get<int>());
}

void from_postgres_bytes(std::string_view text, std::string& out) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) refuse(text, "bytea in hexadecimal");
  for (std::size_t at = 2; at < text.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&text[at], &text[at] + 2, byte, 16);
    out += static_cast<char>(byte);
  }
}

std::string_view from_postgres_moment(std::string_view text, const arrow::DataType& target) {
  if (text == "-infinity") return has_zone(target) ? "0001-01-01 00:00:00Z" : "0001-01-01";
  if (text == "infinity" && target.id() == Id::DATE32) return "9999-12-31";
  if (text == "infinity") return has_zone(target) ? "9999-12-31 23:59:59.999999Z" : "9999-12-31 23:59:59.999999";
  if (text.ends_with("BC") || text.find('-') != 4) refuse(text, "within the years 1 to 9999");
  return text;
}

// To JSON, with each element as a string.
void from_postgres_array(std::string_view text, const arrow::DataType& target, std::string& out) {
  if (!text.starts_with('{')) refuse(text, "an array that counts from 1");
  const arrow::DataType& item = target.id() == Id::LIST ? *target.field(0)->type() : target;
  const bool has_moments = item.id() == Id::DATE32 || item.id() == Id::TIMESTAMP;
  std::string element;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t mark = std::string_view("{},").find(text[at]); mark != std::string_view::npos) {
      out += "[],"[mark];
      ++at;
    } else if (text[at] == '"') {
      element.clear();
      for (++at; at + 1 < text.size() && text[at] != '"'; ++at) element += text[text[at] == '\\' ? ++at : at];
      out += sources::json_string(element);
      ++at;
    } else {
      const std::string_view word = text.substr(at, text.find_first_of(",}", at) - at);
      out += word == "NULL" ? "null" : sources::json_string(has_moments ? from_postgres_moment(word, item) : word);
      at += word.size();
    }
  }
}

void from_latin1_bytes(std::string_view text, std::string& out) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead > 0xC3 || (lead >= 0x80 && at + 1 == text.size())) refuse(text, "bytes, one to a character");
    out += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (text[++at] & 0x3F));
  }
}

// What a count since 1970 counts, for any moment outside 1966 to 1973.
Spelling guess_unit(std::int64_t count) {
  const double size = std::abs(static_cast<double>(count));
  if (size >= 1e17) return Spelling::Nanos;
  if (size >= 1e14) return Spelling::Micros;
  if (size >= 1e11 || count == 0) return Spelling::Millis;
  fail(ErrorKind::Invalid, "{} could count seconds, milliseconds or microseconds; send the events with schemas", count);
}

Spelling guess(const Cell& cell, const arrow::DataType& target) {
  const bool is_bare = cell.kind == Cell::Kind::Bare;
  if (target.id() == Id::BINARY && !is_bare) return Spelling::Base64;
  if (target.id() == Id::DECIMAL128) {
    if (is_bare) return cell.text.starts_with('{') ? Spelling::ScaledDecimal : Spelling::Plain;
    if (!is_base64(cell.text)) return Spelling::Plain;
    if (!all_digits(cell.text)) return Spelling::Base64Decimal;
    fail(ErrorKind::Invalid, "{} could be a number or base64; send the events with schemas", sources::shown(cell.text));
  }
  if (!is_bare || (target.id() != Id::DATE32 && target.id() != Id::TIMESTAMP)) return Spelling::Plain;
  const auto count = parse_integer(cell.text);
  if (!count) return Spelling::Plain;
  return target.id() == Id::DATE32 ? Spelling::Days : guess_unit(*count);
}

std::int64_t to_microseconds(std::string_view text, Spelling unit) {
  const auto count = parse_integer(text);
  if (!count) refuse(text, "a whole number");
  if (unit == Spelling::Nanos || unit == Spelling::NanosOfDay) {
    if (*count % 1000 != 0) refuse(text, "a whole number of microseconds");
    return *count / 1000;
  }
  std::int64_t factor = unit == Spelling::Millis || unit == Spelling::MillisOfDay ? 1000 : 1;
  if (unit == Spelling::Days) factor = kMicrosPerDay;
  std::int64_t microseconds = 0;
  if (__builtin_mul_overflow(*count, factor, &microseconds)) return *count < 0 ? kFirstMoment : kLastMoment;
  return microseconds;
}

void from_count(std::string_view text, Spelling unit, const arrow::DataType& target, std::string& out) {
  constexpr std::int64_t kInfinity = 9'000'000'000'000'000'000;  // Debezium's lie just beyond, either way.
  std::int64_t moment = to_microseconds(text, unit);
  if (moment > kInfinity) moment = kLastMoment;
  if (moment < -kInfinity) moment = kFirstMoment;
  if (moment < kFirstMoment || moment > kLastMoment) refuse(text, "within the years 1 to 9999");
  append_moment(moment, out);
  if (unit == Spelling::Days) out.resize(10);
  if (has_zone(target) && unit != Spelling::Days) out += 'Z';
}

}  // namespace

std::string_view respell(const Cell& cell, const SourceColumn& column, const arrow::DataType& target,
                         std::string& scratch) {
  const std::string_view text = cell.text;
  const bool guesses = column.spelling == Spelling::Guess;
  const Spelling spelling = guesses ? guess(cell, target) : column.spelling;
  // A table that has a number where the source has a time keeps the source's count.
  if (spelling >= Spelling::Days && arrow::is_integer(target.id())) return text;
  scratch.clear();
  switch (spelling) {
    case Spelling::Plain:
    case Spelling::Guess:
      return text;
    case Spelling::PostgresBytes:
      if (target.id() == Id::STRING) return text;
      from_postgres_bytes(text, scratch);
      break;
    case Spelling::PostgresArray:
      if (target.id() == Id::STRING) return text;
      from_postgres_array(text, target, scratch);
      break;
    case Spelling::PostgresMoment:
      return target.id() == Id::STRING ? text : from_postgres_moment(text, target);
    case Spelling::PostgresNumber:
      if (text == "NaN" && target.id() == Id::DECIMAL128) refuse(text, "a value that DECIMAL holds");
      return text;
    case Spelling::MysqlMoment:
    case Spelling::MysqlInstant:
      if (target.id() != Id::STRING && text.starts_with("0000-00-00")) return "";
      return spelling == Spelling::MysqlInstant && has_zone(target) ? scratch.append(text) += 'Z' : text;
    case Spelling::RawBytes:
      return target.id() == Id::STRING ? scratch = to_hex(text) : text;
    case Spelling::Latin1Bytes:
      from_latin1_bytes(text, scratch);
      return target.id() == Id::STRING ? scratch = to_hex(scratch) : scratch;
    case Spelling::Base64:
      return target.id() == Id::STRING ? text : scratch = from_base64(text);
    case Spelling::Base64Decimal:
      if (cell.kind == Cell::Kind::Bare) return text;
      return scratch = from_base64_decimal(
                 text, guesses ? static_cast<const arrow::Decimal128Type&>(target).scale() : column.scale);
    case Spelling::ScaledDecimal:
      return scratch = from_scaled_decimal(text);
    case Spelling::Days:
    case Spelling::Millis:
    case Spelling::Micros:
    case Spelling::Nanos:
      from_count(text, spelling, target, scratch);
      break;
    case Spelling::MillisOfDay:
    case Spelling::MicrosOfDay:
    case Spelling::NanosOfDay:
      append_duration(to_microseconds(text, spelling), -1, scratch);
      break;
  }
  return scratch;
}

void append_moment(std::int64_t microseconds, std::string& out, int digits) {
  const std::chrono::sys_time<std::chrono::microseconds> moment{std::chrono::microseconds(microseconds)};
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(day);
  append_digits(static_cast<int>(date.year()), 4, out);
  append_digits(static_cast<unsigned>(date.month()), 2, out += '-');
  append_digits(static_cast<unsigned>(date.day()), 2, out += '-');
  append_duration((moment - day).count(), digits, out += ' ');
}

void append_duration(std::int64_t microseconds, int digits, std::string& out) {
  if (microseconds < 0) out += '-';
  const std::int64_t seconds = std::abs(microseconds / kMicrosPerSecond);
  const std::int64_t fraction = std::abs(microseconds % kMicrosPerSecond);
  if (seconds < 36'000) out += '0';
  out += std::to_string(seconds / 3600);
  append_digits(seconds / 60 % 60, 2, out += ':');
  append_digits(seconds % 60, 2, out += ':');
  if (digits == 0 || (digits < 0 && fraction == 0)) return;
  append_digits(fraction, 6, out += '.');
  out.resize(digits < 0 ? out.find_last_not_of('0') + 1 : out.size() - 6 + digits);
}

}  // namespace tarn::connectors
