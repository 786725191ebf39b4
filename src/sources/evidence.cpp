#include "sources/evidence.h"

#include <arrow/api.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "sources/dates.h"
#include "sources/names.h"
#include "sources/numbers.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

constexpr std::uint32_t kBool = 1U << 0;
constexpr std::uint32_t kInteger = 1U << 1;
constexpr std::uint32_t kLongInteger = 1U << 2;  // More than a double holds.
constexpr std::uint32_t kReal = 1U << 3;
constexpr std::uint32_t kDate = 1U << 4;
constexpr std::uint32_t kTimestamp = 1U << 5;
constexpr std::uint32_t kList = 1U << 6;
constexpr std::uint32_t kStruct = 1U << 7;
constexpr std::uint32_t kText = 1U << 8;
constexpr std::uint32_t kCode = 1U << 9;  // Digits that no number type would give back.
constexpr std::uint32_t kTypes = (1U << 10) - 1;

constexpr std::uint32_t kDecimalPoint = 1U << 10;
constexpr std::uint32_t kDecimalComma = 1U << 11;
constexpr std::uint32_t kPointOrThousands = 1U << 12;  // 1.234
constexpr std::uint32_t kCommaOrThousands = 1U << 13;  // 1,234
constexpr std::uint32_t kPointGroups = 1U << 14;       // 1.234.567, which may also be an address or a version.
constexpr std::uint32_t kUnsettled = kPointOrThousands | kCommaOrThousands | kPointGroups;
constexpr std::uint32_t kDayFirst = 1U << 15;
constexpr std::uint32_t kMonthFirst = 1U << 16;
constexpr std::uint32_t kLocalDate = 1U << 17;
constexpr std::uint32_t kFraction = 1U << 18;  // A number that is not written as 12 or 12.0.

constexpr std::size_t kMaxFields = 256;
constexpr int kMaxDepth = 16;

// `text` is a number in standard form.
std::uint32_t number_kind(std::string_view text, std::size_t max_digits) {
  constexpr std::size_t kDoubleDigits = 15;
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9') return kCode;
  if (all_digits(digits)) {
    if (digits.size() <= kDoubleDigits) return kInteger;
    return digits.size() <= max_digits && parse_integer(text) ? kInteger | kLongInteger : kCode;
  }
  if (digits.size() <= kDoubleDigits && digits.find_first_of("eE") == digits.npos) return kReal;
  double value = 0;
  const auto number = parse_number(text);
  const bool fits = std::from_chars(text.begin(), text.end(), value).ec == std::errc();
  return number && fits && keeps_digits(value, *number) ? kReal : kCode;
}

// 0 if it is no number.
std::uint32_t written_number_kind(std::string_view text) {
  constexpr std::size_t kMaxDigits = 18;  // With 19, the next file's value might not fit.
  if (all_digits(text)) return number_kind(text, kMaxDigits);
  const auto point = standard_form(text, '.');
  if (!point && text.find_first_of(".,") == text.npos) return 0;
  const auto comma = standard_form(text, ',');
  if (!point && !comma) return 0;
  // A phone number, or a code such as 12E4.
  if (text.find_first_of(".,") == text.npos &&
      (text.starts_with('+') || (text.find_first_of("eE") != text.npos && text.find_first_of("+-", 1) == text.npos))) {
    return kCode;
  }
  if (point == comma) return number_kind(*point, kMaxDigits);
  if (point && comma) return text.find('.') != text.npos ? kPointOrThousands : kCommaOrThousands;
  if (point) return number_kind(*point, kMaxDigits) | kDecimalPoint;
  return number_kind(*comma, kMaxDigits) | (text.find(',') != text.npos ? kDecimalComma : kPointGroups);
}

std::uint32_t moment_kind(std::string_view text) {
  const auto moment = parse_moment(text);
  if (!moment || (moment->time && moment->time->finer) || all_digits(text)) return kText;
  return (moment->time ? kTimestamp : kDate) | (moment->order != DayOrder::Fixed ? kLocalDate : 0) |
         (moment->order == DayOrder::DayFirst ? kDayFirst : 0) |
         (moment->order == DayOrder::MonthFirst ? kMonthFirst : 0);
}

std::uint32_t text_kind(std::string_view text) {
  if (const std::uint32_t kind = written_number_kind(text)) return kind;
  if (equals_ignoring_case(text, "true") || equals_ignoring_case(text, "false")) return kBool;
  for (const std::string_view special : {"NaN", "inf", "-inf", "Infinity", "-Infinity"}) {
    if (text == special) return kReal;
  }
  return moment_kind(text);
}

bool has_both(std::uint32_t kinds, std::uint32_t a, std::uint32_t b) { return (kinds & a) != 0 && (kinds & b) != 0; }

TypePtr or_text(const TypePtr& type) { return type->id() == arrow::Type::NA ? arrow::utf8() : type; }

}  // namespace

Evidence& evidence_for(std::vector<ColumnEvidence>& columns, const std::string& name) {
  auto found = std::ranges::find(columns, name, &ColumnEvidence::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, match_key(name), [](const auto& column) { return match_key(column.name); });
  }
  return found != columns.end() ? found->evidence : columns.emplace_back(name).evidence;
}

void Evidence::see_column(const Rows& rows, int column, const std::optional<std::string>& null_text) {
  constexpr std::int64_t kClearlyText = 100;
  const arrow::StringArray cells(rows.batch->column_data(column));
  JsonParser parser;
  for (std::int64_t row = 0; row < cells.length() && text_count_ < typed_count_ + kClearlyText; ++row) {
    const std::string_view cell = cells.IsNull(row) ? "" : trim(cells.GetView(row));
    if (cell.empty()) continue;
    if (rows.cells != Cells::Json) {
      if (cell != null_text) see(text_kind(cell), cell, rows.line(row));
    } else if (!null_text || !cell.starts_with('"') || parser.text(cell) != *null_text) {
      see_json(cell, rows.line(row), parser, 1);
    }
  }
}

void Evidence::see(std::uint32_t kinds, std::string_view text, std::int64_t line) {
  kinds_ |= kinds;
  if ((kinds & kUnsettled) != 0 || ((kinds & kReal) != 0 && !text.ends_with(".0"))) kinds_ |= kFraction;
  if ((kinds & kText) == 0) {
    ++typed_count_;
  } else if (text_count_++ == 0) {
    first_text_ = fmt::format("{} on line {}", shown(text), line);
  }
}

void Evidence::see_json(std::string_view value, std::int64_t line, JsonParser& parser, int depth) {
  if (value == "null") return;
  if (value == "true" || value == "false") return see(kBool, value, line);
  if (value.starts_with('"')) {
    const std::string_view text = trim(parser.text(value));
    return see(moment_kind(text), text, line);
  }
  if (!value.starts_with('{') && !value.starts_with('[')) {
    return see(value.ends_with('N') || value.ends_with('y') ? kReal : number_kind(value, value.size()), value, line);
  }
  std::vector<JsonMember> members;
  if (depth > kMaxDepth || !parser.split(value, members).empty()) return see(kText, value, line);
  see(value.starts_with('[') ? kList : kStruct, value, line);
  if (value.starts_with('[')) {
    element_.resize(1);
    for (const auto& member : members) element_.front().see_json(member.value, line, parser, depth + 1);
    return;
  }
  std::vector<const Evidence*> seen;
  fields_.reserve(std::min(fields_.size() + members.size(), kMaxFields + 1));  // Keeps `seen` valid.
  for (const auto& member : members) {
    if (fields_.size() > kMaxFields) return;
    Evidence& field = evidence_for(fields_, member.name);
    if (std::ranges::find(seen, &field) != seen.end()) kinds_ |= kText;  // Two keys would be one field.
    seen.push_back(&field);
    field.see_json(member.value, line, parser, depth + 1);
  }
}

void Evidence::merge(const Evidence& other) {
  kinds_ |= other.kinds_;
  typed_count_ += other.typed_count_;
  text_count_ += other.text_count_;
  if (first_text_.empty()) first_text_ = other.first_text_;
  for (const auto& field : other.fields_) {
    if (fields_.size() <= kMaxFields) evidence_for(fields_, field.name).merge(field.evidence);
  }
  if (other.element_.empty()) return;
  element_.resize(1);
  element_.front().merge(other.element_.front());
}

Notation Evidence::notation(const Notation& fallback) const {
  Notation result = fallback;
  if ((kinds_ & (kDayFirst | kMonthFirst)) != 0) result.day_first = (kinds_ & kDayFirst) != 0;
  if (has_both(kinds_, kDayFirst, kMonthFirst)) result.day_first.reset();
  if ((kinds_ & (kDecimalPoint | kDecimalComma)) != 0) result.decimal_mark = (kinds_ & kDecimalPoint) != 0 ? '.' : ',';
  if (has_both(kinds_, kDecimalPoint, kDecimalComma)) result.decimal_mark = 0;
  result.doubtful_points = (kinds_ & kDecimalComma) != 0 || (fallback.doubtful_points && (kinds_ & kDecimalPoint) == 0);
  return result;
}

void Evidence::settle(const Notation& notation, bool decimal_commas) {
  // Elsewhere than in a file with semicolons, "1,2" is more likely a list.
  const char mark = decimal_commas || notation.decimal_mark == '.' ? notation.decimal_mark : '\0';
  const auto by_mark = [&](std::uint32_t if_point, std::uint32_t if_comma) {
    return mark == 0 ? kCode : (mark == '.' ? if_point : if_comma);
  };
  const std::uint32_t point_kind = notation.doubtful_points ? kCode : kReal;
  if ((kinds_ & kPointOrThousands) != 0) kinds_ |= decimal_commas ? by_mark(kReal, kInteger) : point_kind;
  if ((kinds_ & kCommaOrThousands) != 0) kinds_ |= by_mark(kInteger, kReal);
  if ((kinds_ & (kPointGroups | kDecimalComma)) != 0) kinds_ |= by_mark(kCode, 0);
  if (has_both(kinds_, kDayFirst, kMonthFirst)) kinds_ |= kText;
  kinds_ &= ~kUnsettled;
}

TypePtr Evidence::struct_type() const {
  arrow::FieldVector fields;
  for (const auto& [name, evidence] : fields_) {
    if (avro_name(name).empty()) return arrow::utf8();
    fields.push_back(arrow::field(avro_name(name), or_text(evidence.type(false))));
  }
  return fields.empty() || fields.size() > kMaxFields ? arrow::utf8() : arrow::struct_(fields);
}

TypePtr Evidence::type(bool local_dates) const {
  const std::uint32_t kinds = kinds_ & kTypes;
  const auto only = [&](std::uint32_t allowed) { return (kinds & ~allowed) == 0; };
  if (kinds == 0) return arrow::null();
  if (only(kBool)) return arrow::boolean();
  if (only(kInteger | kLongInteger)) return arrow::int64();
  if (only(kInteger | kReal)) return arrow::float64();
  if (only(kList)) return arrow::list(arrow::field("element", or_text(element_.front().type(false))));
  if (only(kStruct)) return struct_type();
  if (!only(kDate | kTimestamp) || (!local_dates && (kinds_ & kLocalDate) != 0)) return arrow::utf8();
  return only(kDate) ? arrow::date32() : arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
}

bool Evidence::is_whole() const { return (kinds_ & kFraction) == 0; }

bool Evidence::has_decimal_commas() const { return (kinds_ & kDecimalComma) != 0 && !has_text(); }

bool Evidence::has_text() const { return (kinds_ & kText) != 0; }

std::string Evidence::odd_value() const {
  return typed_count_ >= text_count_ && (kinds_ & kCode) == 0 ? first_text_ : "";
}

}  // namespace tarn::sources
