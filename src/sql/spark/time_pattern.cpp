#include "sql/spark/time_pattern.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"

namespace tarn::sql::spark {
namespace {

using Field = TimePattern::Field;

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// How often a letter may be repeated; 0 if it is unsupported.
int most_of(char letter) {
  if (letter == 'a') return 1;
  if (is_one_of(letter, "dHhKkms")) return 2;
  if (letter == 'D') return 3;
  if (is_one_of(letter, "MLEQq")) return 4;
  if (is_one_of(letter, "XxZ")) return 5;
  if (letter == 'y') return 6;
  return letter == 'S' ? 9 : 0;
}

bool is_number(const Field& field) {
  return is_one_of(field.letter, "ydDHhKkmsS") || (is_one_of(field.letter, "ML") && field.count <= 2);
}

Field letter_field(std::string_view run, std::string_view pattern) {
  if (std::ssize(run) > most_of(run[0]) || run == "ZZZZ") {
    const char* hint = run[0] == 'Y' ? "; the year is 'y'" : "";
    fail(ErrorKind::Unsupported, "'{}' in the date pattern '{}' is unsupported{}", run, pattern, hint);
  }
  return {.letter = run[0], .count = static_cast<int>(run.size())};
}

// Takes the quoted text that starts `rest`. Two quotes, inside or alone, stand for one.
std::string take_quoted(std::string_view& rest, std::string_view pattern) {
  std::string text;
  for (std::size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == '\'' && rest.substr(++i, 1) != "'") {
      rest.remove_prefix(i);
      return text.empty() ? "'" : text;
    }
    text += rest[i];
  }
  fail(ErrorKind::Invalid, "a quote in the date pattern \"{}\" is not closed", pattern);
}

void append_number(std::string& out, std::int64_t value, int width) {
  const fmt::format_int digits(value);
  out.append(std::max(width - static_cast<int>(digits.size()), 0), '0').append(digits.data(), digits.size());
}

void append_year(std::string& out, int year, int count) {
  if (count == 2) return append_number(out, std::abs(year) % 100, 2);
  if (year < 0) out += '-';
  if (count >= 4 && year > 0 && std::cmp_greater(fmt::format_int(year).size(), count)) out += '+';
  append_number(out, std::abs(year), count);
}

void append_quarter(std::string& out, int quarter, int count) {
  static constexpr std::array kOrdinals = {"1st", "2nd", "3rd", "4th"};
  if (count <= 2) return append_number(out, quarter, count);
  out += count == 3 ? fmt::format("Q{}", quarter) : fmt::format("{} quarter", kOrdinals.at(quarter - 1));
}

struct OffsetStyle {
  explicit OffsetStyle(const Field& field) {
    const int count = field.letter == 'Z' && field.count < 4 ? 2 : field.count;
    z_for_zero = field.letter == 'X' || (field.letter == 'Z' && count == 5);
    needs_minutes = count > 1;
    has_seconds = count > 3;
    separator = count == 3 || count == 5 ? ":" : "";
  }

  bool z_for_zero;
  bool needs_minutes;
  bool has_seconds;
  std::string_view separator;
};

void append_offset(std::string& out, std::int64_t offset, const OffsetStyle& style) {
  if (offset == 0 && style.z_for_zero) return out.push_back('Z');
  const std::int64_t size = std::abs(offset);
  append_number(out += offset < 0 ? '-' : '+', size / 3600, 2);
  if (style.needs_minutes || size / 60 % 60 != 0) append_number(out += style.separator, size / 60 % 60, 2);
  if (style.has_seconds && size % 60 != 0) append_number(out += style.separator, size % 60, 2);
}

std::string_view shortened(std::string_view name, int count) { return count < 4 ? name.substr(0, 3) : name; }

// Reads one input, field by field.
class Reader {
 public:
  explicit Reader(std::string_view input) : rest_(input) {}

  bool read(const Field& field) {
    switch (field.letter) {
      case 0:
        return take(field.text);
      case 'y':
        return read_year(field);
      case 'M':
      case 'L':
        return set(month_, field.count <= 2 ? number(field, 1, 12) : named_month(field.count));
      case 'd':
        return set(day_, number(field, 1, 31));
      case 'D':
        return set(day_of_year_, number(field, 1, 366));
      case 'H':
        return set(hour_, number(field, 0, 23));
      case 'k':
        return set(hour_, wrapped(number(field, 1, 24), 24));
      case 'K':
        return set(hour_of_half_, number(field, 0, 11));
      case 'h':
        return set(hour_of_half_, wrapped(number(field, 1, 12), 12));
      case 'a':
        return take("AM") ? set(half_, 0) : take("PM") && set(half_, 1);
      case 'm':
        return set(minute_, number(field, 0, 59));
      case 's':
        return set(second_, number(field, 0, 59));
      case 'S':
        return set(microsecond_, fraction(field.count));
      default:
        return set(offset_, offset(OffsetStyle(field)));
    }
  }

  std::optional<std::int64_t> finish(Zone& zone) {
    if (hour_ && !(set(half_, *hour_ / 12) && set(hour_of_half_, *hour_ % 12))) return std::nullopt;
    const int year = year_.value_or(1970);
    if (day_of_year_) {
      const Civil date = to_civil(*to_days({year}) + *day_of_year_ - 1);
      if (date.year != year || !set(month_, date.month) || !set(day_, date.day)) return std::nullopt;
    }
    const auto days = to_days({year, month_.value_or(1), day_.value_or(1)});
    if (!days || !rest_.empty()) return std::nullopt;
    const std::int64_t hour = (half_.value_or(0) * 12) + hour_of_half_.value_or(0);
    const std::int64_t seconds = (hour * 3600) + (minute_.value_or(0) * 60) + second_.value_or(0);
    const std::int64_t wall = (*days * kDay) + (seconds * kSecond) + microsecond_.value_or(0);
    return offset_ ? wall - (*offset_ * kSecond) : zone.to_instant(wall);
  }

 private:
  using Part = std::optional<int>;

  // A part that is given twice must agree with itself.
  static bool set(Part& part, Part value) {
    if (!value || (part && part != value)) return false;
    part = value;
    return true;
  }

  static Part wrapped(Part value, int period) { return value ? Part(*value % period) : value; }

  bool take(std::string_view text) {
    if (!equals_ignoring_case(rest_.substr(0, text.size()), text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  Part digits(int fewest, int most, int reserved = 0) {
    const int present = std::ranges::find_if(rest_, [](char c) { return c < '0' || c > '9'; }) - rest_.begin();
    if (present < fewest) return std::nullopt;
    const int length = std::clamp(present - reserved, fewest, most);
    int value = 0;
    for (const char c : rest_.substr(0, length)) value = (value * 10) + (c - '0');
    rest_.remove_prefix(length);
    return value;
  }

  Part number(const Field& field, int least, int greatest) {
    const int most = field.letter == 'D' ? 3 : 2;
    const Part value = digits(field.count, field.count == 1 ? 9 : most, field.reserved);
    return value && *value >= least && *value <= greatest ? value : std::nullopt;
  }

  bool read_year(const Field& field) {
    if (field.count == 2) {
      const Part year = digits(2, 2);
      return year && set(year_, 2000 + *year);
    }
    const bool negative = take("-");
    // Padded years have more digits only after a sign.
    const bool plus = !negative && field.count >= 4 && take("+");
    const bool is_fixed = field.count >= 4 && !negative && !plus;
    const Part year = digits(field.count + (plus ? 1 : 0), is_fixed ? field.count : 9, field.reserved);
    return year && *year < 290'000 && set(year_, negative ? -*year : *year);
  }

  Part named_month(int count) {
    for (int month = 0; month < 12; ++month) {
      if (take(shortened(month_name(month), count))) return month + 1;
    }
    return std::nullopt;
  }

  Part fraction(int most) {
    const std::size_t before = rest_.size();
    Part value = digits(1, most);
    if (!value) return value;
    for (std::size_t length = before - rest_.size(); length < 9; ++length) *value *= 10;
    return *value / 1000;
  }

  Part offset_part(std::string_view separator) {
    const std::string_view before = rest_;
    const Part value = take(separator) ? digits(2, 2) : std::nullopt;
    if (value && *value < 60) return value;
    rest_ = before;
    return std::nullopt;
  }

  Part offset(const OffsetStyle& style) {
    if (style.z_for_zero && take("Z")) return 0;
    const bool negative = take("-");
    const Part hours = negative || take("+") ? digits(2, 2) : std::nullopt;
    const Part minutes = offset_part(style.separator);
    if (!hours || (style.needs_minutes && !minutes)) return std::nullopt;
    const int seconds = style.has_seconds ? offset_part(style.separator).value_or(0) : 0;
    const int size = (*hours * 3600) + (minutes.value_or(0) * 60) + seconds;
    if (size > 18 * 3600) return std::nullopt;
    return negative ? -size : size;
  }

  std::string_view rest_;
  Part year_, month_, day_, day_of_year_, hour_, half_, hour_of_half_, minute_, second_, microsecond_, offset_;
};

}  // namespace

TimePattern::TimePattern(std::string_view text) : text_(text) {
  for (std::string_view rest = text; !rest.empty();) {
    const char c = rest[0];
    if (c == '\'') {
      fields_.push_back({.text = take_quoted(rest, text)});
    } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_one_of(c, "[]{}#")) {
      fields_.push_back(letter_field(rest.substr(0, rest.find_first_not_of(c)), text));
      rest.remove_prefix(fields_.back().count);
      if (is_one_of(c, "EQq")) output_only_ = c;
    } else {
      fields_.push_back({.text = std::string(1, c)});
      rest.remove_prefix(1);
    }
  }
  for (std::size_t i = fields_.size(); i-- > 1;) {
    if (is_number(fields_[i]) && fields_[i].count > 1) fields_[i - 1].reserved = fields_[i].reserved + fields_[i].count;
  }
}

std::string TimePattern::format(std::int64_t instant, Zone& zone) const {
  const std::int64_t wall = zone.to_wall(instant);
  const std::int64_t days = floor_div(wall, kDay);
  const std::int64_t second = floor_mod(wall, kDay) / kSecond;
  const std::int64_t hour = second / 3600;
  const Civil date = to_civil(days);
  const auto number = [&](char letter) -> std::int64_t {
    switch (letter) {
      case 'd':
        return date.day;
      case 'D':
        return days - *to_days({date.year}) + 1;
      case 'H':
        return hour;
      case 'k':
        return hour == 0 ? 24 : hour;
      case 'K':
        return hour % 12;
      case 'h':
        return ((hour + 11) % 12) + 1;
      case 'm':
        return second / 60 % 60;
      case 's':
        return second % 60;
      default:
        return date.month;
    }
  };
  std::string out;
  for (const Field& field : fields_) {
    if (field.letter == 0) {
      out += field.text;
    } else if (field.letter == 'y') {
      append_year(out, date.year, field.count);
    } else if (field.letter == 'S') {
      append_number(out, floor_mod(wall, kSecond) * 1000, 9);
      out.resize(out.size() - 9 + field.count);
    } else if (is_number(field)) {
      append_number(out, number(field.letter), field.count);
    } else if (is_one_of(field.letter, "ML")) {
      out += shortened(month_name(date.month - 1), field.count);
    } else if (field.letter == 'E') {
      out += shortened(weekday_name(weekday(days)), field.count);
    } else if (field.letter == 'a') {
      out += hour < 12 ? "AM" : "PM";
    } else if (is_one_of(field.letter, "Qq")) {
      append_quarter(out, (date.month + 2) / 3, field.count);
    } else {
      append_offset(out, (wall - instant) / kSecond, OffsetStyle(field));
    }
  }
  return out;
}

std::optional<std::int64_t> TimePattern::parse(std::string_view input, Zone& zone) const {
  if (output_only_ != 0) {
    fail(ErrorKind::Unsupported, "'{}' in the date pattern '{}' can format, but not parse", output_only_, text_);
  }
  Reader reader(input);
  if (!std::ranges::all_of(fields_, [&](const Field& field) { return reader.read(field); })) return std::nullopt;
  return reader.finish(zone);
}

}  // namespace tarn::sql::spark
