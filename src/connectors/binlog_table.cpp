#include "connectors/binlog_table.h"

#include <iconv.h>
#include <mariadb/mysql.h>

#include "base/error.h"
#include "connectors/binlog_values.h"
#include "connectors/mysql.h"
#include "sources/utf8.h"

namespace tarn::connectors {
namespace {

using format::ByteReader;

constexpr int kVectorType = 242;

// The kinds of a table map's optional parts.
enum Detail : std::uint8_t {
  kSignedness = 1,
  kDefaultCharset,
  kColumnCharsets,
  kNames,
  kSetLabels,
  kEnumLabels,
  kLabelDefaultCharset = 10,
  kLabelCharsets,
};

std::string iconv_name(const std::string& charset) {
  static const std::map<std::string, std::string> names = {
      {"latin1", "CP1252"},      {"latin2", "ISO-8859-2"},  {"latin5", "ISO-8859-9"},
      {"latin7", "ISO-8859-13"}, {"ucs2", "UTF-16BE"},      {"utf16", "UTF-16BE"},
      {"utf16le", "UTF-16LE"},   {"utf32", "UTF-32BE"},     {"koi8r", "KOI8-R"},
      {"koi8u", "KOI8-U"},       {"ujis", "EUC-JP"},        {"euckr", "CP949"},
      {"eucjpms", "EUC-JP-MS"},  {"macroman", "MACINTOSH"}, {"macce", "MAC-CENTRALEUROPE"}};
  const auto found = names.find(charset);
  return found == names.end() ? charset : found->second;
}

// Where Shift JIS has a yen sign, an overline and a wide backslash, MySQL reads ASCII.
void restore_ascii(std::string& text) {
  for (const auto& [jis, ascii] :
       {std::pair<std::string_view, std::string_view>{"¥", "\\"}, {"‾", "~"}, {"＼", "\\"}}) {
    for (std::size_t at = 0; (at = text.find(jis, at)) != std::string::npos;) text.replace(at, jis.size(), ascii);
  }
}

std::string_view read_text(ByteReader& in) { return in.take(read_packed(in)); }

}  // namespace

std::uint64_t read_packed(ByteReader& in) {
  const std::uint8_t first = in.byte();
  if (first < 252) return first;
  return read_little(in, first == 254 ? 8 : first - 250);
}

bool BinlogTable::Column::is_number() const {
  return (type >= MYSQL_TYPE_TINY && type <= MYSQL_TYPE_DOUBLE) || type == MYSQL_TYPE_LONGLONG ||
         type == MYSQL_TYPE_INT24 || type == MYSQL_TYPE_NEWDECIMAL || type == MYSQL_TYPE_YEAR;
}

bool BinlogTable::Column::has_characters() const {
  return type == MYSQL_TYPE_VARCHAR || type == MYSQL_TYPE_STRING || type == MYSQL_TYPE_BLOB || type == kVectorType;
}

bool BinlogTable::Column::has_labels() const { return type == MYSQL_TYPE_ENUM || type == MYSQL_TYPE_SET; }

// As much of its definition as decides its type in the lake.
std::string BinlogTable::Column::declared() const {
  static const std::map<int, std::string> names = {
      {MYSQL_TYPE_TINY, "tinyint"},    {MYSQL_TYPE_SHORT, "smallint"},
      {MYSQL_TYPE_INT24, "mediumint"}, {MYSQL_TYPE_LONG, "int"},
      {MYSQL_TYPE_LONGLONG, "bigint"}, {MYSQL_TYPE_FLOAT, "float"},
      {MYSQL_TYPE_DOUBLE, "double"},   {MYSQL_TYPE_NEWDECIMAL, "decimal"},
      {MYSQL_TYPE_BIT, "bit"},         {MYSQL_TYPE_YEAR, "year"},
      {MYSQL_TYPE_DATE, "date"},       {MYSQL_TYPE_DATETIME2, "datetime"},
      {MYSQL_TYPE_TIME2, "time"},      {MYSQL_TYPE_TIMESTAMP2, "timestamp"},
      {MYSQL_TYPE_JSON, "json"},       {MYSQL_TYPE_ENUM, "enum"},
      {MYSQL_TYPE_SET, "set"},         {MYSQL_TYPE_GEOMETRY, "blob"}};
  if (has_characters()) return charset == "binary" ? "blob" : "text";
  if (!names.contains(type)) fail(ErrorKind::Unsupported, "the column {} has the type {} of an old MySQL", name, type);
  return fmt::format("{}({},{}){}", names.at(type), size, scale, is_unsigned ? " unsigned" : "");
}

BinlogTable::BinlogTable(TablePath path, std::vector<std::string> key, ByteReader in, const Charsets& charsets) {
  for (const unsigned char type : read_text(in)) columns_.push_back({.type = type});
  if (columns_.empty()) fail(ErrorKind::Corrupt, "a table in the binary log has no columns");
  read_sizes(ByteReader(read_text(in)));
  in.take((columns_.size() + 7) / 8);
  while (in.remaining() > 0) {
    const int kind = in.byte();
    read_details(kind, ByteReader(read_text(in)), charsets);
  }
  Shape shape{.table = std::move(path), .key = std::move(key)};
  for (const Column& column : columns_) {
    if (column.name.empty()) fail(ErrorKind::Unsupported, "it was logged while binlog_row_metadata was not FULL");
    shape.columns.push_back(mysql_column(column.name, column.declared()));
  }
  shape_ = std::make_shared<const Shape>(std::move(shape));
}

void BinlogTable::read_sizes(ByteReader in) {
  for (Column& column : columns_) {
    switch (column.type) {
      case MYSQL_TYPE_FLOAT:
      case MYSQL_TYPE_DOUBLE:
      case MYSQL_TYPE_BLOB:
      case MYSQL_TYPE_GEOMETRY:
      case MYSQL_TYPE_JSON:
      case kVectorType:
        column.size = in.byte();
        break;
      case MYSQL_TYPE_TIME2:
      case MYSQL_TYPE_DATETIME2:
      case MYSQL_TYPE_TIMESTAMP2:
        column.size = in.byte();
        if (column.size > 6) fail(ErrorKind::Corrupt, "a time in the binary log has {} decimals", column.size);
        break;
      case MYSQL_TYPE_VARCHAR:
        column.size = in.little<std::uint16_t>();
        break;
      case MYSQL_TYPE_BIT:
        column.size = in.byte();
        column.size += 8 * in.byte();
        break;
      case MYSQL_TYPE_NEWDECIMAL:
        column.size = in.byte();
        column.scale = in.byte();
        break;
      case MYSQL_TYPE_STRING: {  // The real type, in which two bits of a long length hide.
        const int real = in.byte();
        column.type = real | 0x30;
        column.size = in.byte() | (((real & 0x30) ^ 0x30) << 4);
        break;
      }
      default:
        break;
    }
  }
}

std::vector<BinlogTable::Column*> BinlogTable::columns_that(bool (Column::*test)() const) {
  std::vector<Column*> found;
  for (Column& column : columns_) {
    if ((column.*test)()) found.push_back(&column);
  }
  return found;
}

void BinlogTable::read_details(int kind, ByteReader in, const Charsets& charsets) {
  const auto read_charset = [&] {
    const auto found = charsets.find(read_packed(in));
    return found == charsets.end() ? "unknown" : found->second;
  };
  const auto encoded = columns_that(kind < kLabelDefaultCharset ? &Column::has_characters : &Column::has_labels);
  if (kind == kSignedness) {
    const std::string_view bits = in.take(in.remaining());
    std::size_t i = 0;
    for (Column* column : columns_that(&Column::is_number)) {
      column->is_unsigned = (bits.at(i / 8) & (0x80 >> (i % 8))) != 0;
      ++i;
    }
  } else if (kind == kDefaultCharset || kind == kLabelDefaultCharset) {
    const std::string usual = read_charset();
    for (Column* column : encoded) column->charset = usual;
    while (in.remaining() > 0) {
      Column* column = encoded.at(read_packed(in));
      column->charset = read_charset();
    }
  } else if (kind == kColumnCharsets || kind == kLabelCharsets) {
    for (Column* column : encoded) column->charset = read_charset();
  } else if (kind == kNames) {
    for (Column& column : columns_) column.name = read_text(in);
  } else if (kind == kSetLabels || kind == kEnumLabels) {
    for (Column& column : columns_) {
      if (column.type != (kind == kSetLabels ? MYSQL_TYPE_SET : MYSQL_TYPE_ENUM)) continue;
      for (std::uint64_t count = read_packed(in); count > 0; --count) column.labels.emplace_back(read_text(in));
      if (kind == kSetLabels && column.labels.size() > 64)
        fail(ErrorKind::Corrupt, "a SET in the binary log has more than 64 members");
    }
  }
}

std::int64_t BinlogTable::read_row(ByteReader& in, EventBatch& batch) {
  const std::int64_t start = std::ssize(batch.cells);
  const std::string_view nulls = in.take((columns_.size() + 7) / 8);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool is_null = (nulls[i / 8] & (1 << (i % 8))) != 0;
    batch.cells.push_back(is_null ? Cell() : text_cell(batch.arena.copy(read_value(columns_[i], in))));
  }
  return start;
}

std::string_view BinlogTable::read_value(const Column& column, ByteReader& in) {
  scratch_.clear();
  const auto print = [&](auto value) -> std::string_view {
    fmt::format_to(std::back_inserter(scratch_), "{}", value);
    return scratch_;
  };
  const auto integer = [&](int bytes) {
    const std::uint64_t bits = read_little(in, bytes);
    const int spare = 64 - (8 * bytes);
    return column.is_unsigned ? print(bits) : print(static_cast<std::int64_t>(bits << spare) >> spare);
  };
  switch (column.type) {
    case MYSQL_TYPE_TINY:
      return integer(1);
    case MYSQL_TYPE_SHORT:
      return integer(2);
    case MYSQL_TYPE_INT24:
      return integer(3);
    case MYSQL_TYPE_LONG:
      return integer(4);
    case MYSQL_TYPE_LONGLONG:
      return integer(8);
    case MYSQL_TYPE_FLOAT:
      return print(static_cast<double>(in.little<float>()));
    case MYSQL_TYPE_DOUBLE:
      return print(in.little<double>());
    case MYSQL_TYPE_BIT:
      return print(read_big(in, (column.size + 7) / 8));
    case MYSQL_TYPE_YEAR: {
      const int years = in.byte();
      return print(years == 0 ? 0 : 1900 + years);
    }
    case MYSQL_TYPE_NEWDECIMAL:
      read_decimal(in, column.size, column.scale, scratch_);
      return scratch_;
    case MYSQL_TYPE_DATE:
      read_date(in, scratch_);
      return scratch_;
    case MYSQL_TYPE_DATETIME2:
      read_datetime(in, column.size, scratch_);
      return scratch_;
    case MYSQL_TYPE_TIMESTAMP2:
      read_timestamp(in, column.size, scratch_);
      return scratch_;
    case MYSQL_TYPE_TIME2:
      read_time(in, column.size, scratch_);
      return scratch_;
    case MYSQL_TYPE_JSON:
      read_json(in.take(read_little(in, column.size)), scratch_);
      return scratch_;
    case MYSQL_TYPE_GEOMETRY:
      return in.take(read_little(in, column.size));
    default:
      return column.has_labels() ? read_label(column, in) : read_characters(column, in);
  }
}

std::string_view BinlogTable::read_label(const Column& column, ByteReader& in) {
  const std::uint64_t bits = read_little(in, column.size);
  if (column.type == MYSQL_TYPE_ENUM) return bits == 0 ? "" : to_utf8(column.labels.at(bits - 1), column.charset);
  std::string list;
  for (std::size_t i = 0; i < column.labels.size(); ++i) {
    if (((bits >> i) & 1) != 0) (list += list.empty() ? "" : ",") += to_utf8(column.labels[i], column.charset);
  }
  return scratch_ = list;
}

std::string_view BinlogTable::read_characters(const Column& column, ByteReader& in) {
  const bool is_blob = column.type == MYSQL_TYPE_BLOB || column.type == kVectorType;
  const int short_length = column.size < 256 ? 1 : 2;
  const std::string_view text = in.take(read_little(in, is_blob ? column.size : short_length));
  if (column.charset != "binary") return to_utf8(text, column.charset);
  if (column.type != MYSQL_TYPE_STRING) return text;
  scratch_.assign(text).resize(column.size);  // The log leaves out the padding of BINARY.
  return scratch_;
}

std::string_view BinlogTable::to_utf8(std::string_view text, const std::string& charset) {
  if (charset.starts_with("utf8") || charset == "ascii" || (charset == "latin1" && sources::is_ascii(text)))
    return text;
  std::shared_ptr<void>& converter = converters_[charset];
  if (!converter) {
    iconv_t opened = iconv_open("UTF-8", iconv_name(charset).c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      fail(ErrorKind::Unsupported, "tarn cannot read the character set {}", charset);
    converter = std::shared_ptr<void>(opened, iconv_close);
  }
  std::string source(text);
  scratch_.resize(text.size() * 4);
  char* from = source.data();
  char* to = scratch_.data();
  std::size_t left = source.size();
  std::size_t room = scratch_.size();
  while (iconv(converter.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1)) {
    if (charset != "latin1") fail(ErrorKind::Invalid, "{} is not valid {}", sources::shown(text), charset);
    // MySQL's latin1 has control characters where Windows' has nothing.
    *to++ = '\xC2';
    *to++ = *from++;
    room -= 2;
    --left;
  }
  scratch_.resize(to - scratch_.data());
  if (charset == "sjis") restore_ascii(scratch_);
  return scratch_;
}

}  // namespace tarn::connectors
