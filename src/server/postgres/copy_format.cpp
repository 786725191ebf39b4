#include "server/postgres/copy_format.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "server/postgres/wire.h"

namespace tarn::server::postgres {
namespace {

using Kind = CopyFormat::Kind;

constexpr std::string_view kSignature("PGCOPY\n\377\r\n\0", 11);
constexpr std::string_view kEscaped = "\b\f\n\r\t\v\\";
constexpr std::string_view kEscapes = "bfnrtv\\";

// `rest` follows a backslash.
char take_escape(std::string_view& rest) {
  const bool is_hex = rest.starts_with('x');
  const std::string_view digits = rest.substr(is_hex ? 1 : 0, is_hex ? 2 : 3);
  unsigned code = 0;
  if (const auto read = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8); read.ec == std::errc()) {
    rest.remove_prefix(read.ptr - rest.begin());
    return static_cast<char>(code);
  }
  const char letter = std::exchange(rest, rest.substr(1))[0];
  return kEscapes.find(letter) == std::string_view::npos ? letter : kEscaped[kEscapes.find(letter)];
}

}  // namespace

std::string CopyFormat::start() const {
  return kind == Kind::Binary ? Writer().raw(kSignature).number(0, 8).bytes : "";
}
std::string CopyFormat::end() const { return kind == Kind::Binary ? Writer().int16(-1).bytes : ""; }

std::string CopyFormat::encode(const api::Cells& row) const {
  if (kind == Kind::Binary) {
    Writer out;
    out.int16(std::ssize(row));
    for (const auto& cell : row) out.value(cell);
    return out.bytes;
  }
  const std::string specials = {delimiter, quote, '\r', '\n'};
  std::string line;
  for (const auto& cell : row) {
    if (!cell) {
      line += null_text;
    } else if (kind == Kind::Text) {
      for (const char c : *cell) {
        const std::size_t named = kEscaped.find(c);
        if (named != std::string_view::npos || c == delimiter) line += '\\';
        line += named == std::string_view::npos ? c : kEscapes[named];
      }
    } else if (*cell == null_text || *cell == "\\." || cell->find_first_of(specials) != std::string::npos) {
      line += quote;
      for (const char c : *cell) line.append(c == quote ? 2 : 1, c);
      line += quote;
    } else {
      line += *cell;
    }
    line += delimiter;
  }
  line.back() = '\n';
  return line;
}

void CopyDecoder::add(std::string_view bytes) {
  pending_.erase(0, std::exchange(taken_, 0));
  if (std::ssize(pending_) > max_row_bytes_) throw too_large("a row", max_row_bytes_);
  if (!has_ended_) pending_ += bytes;
}

void CopyDecoder::finish() { is_finished_ = true; }

std::optional<std::string_view> CopyDecoder::next_line() {
  const std::string_view rest = std::string_view(pending_).substr(taken_);
  for (; scanned_ < rest.size() && (is_quoted_ || rest[scanned_] != '\n'); ++scanned_)
    is_quoted_ = is_quoted_ != (format_.kind == Kind::Csv && rest[scanned_] == format_.quote);
  if (scanned_ == rest.size() && (!is_finished_ || rest.empty())) return std::nullopt;
  if (is_quoted_) fail(ErrorKind::Invalid, "a quote is never closed");
  std::string_view line = rest.substr(0, std::exchange(scanned_, 0));
  taken_ += std::min(line.size() + 1, rest.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

api::Cells CopyDecoder::split_text(std::string_view line) const {
  api::Cells row;
  while (true) {
    const std::string_view start = line;
    std::string value;
    while (!line.empty() && line[0] != format_.delimiter) {
      const char c = std::exchange(line, line.substr(1))[0];
      value += c == '\\' && !line.empty() ? take_escape(line) : c;
    }
    row.push_back(start.substr(0, start.size() - line.size()) == format_.null_text ? std::nullopt
                                                                                   : std::optional(std::move(value)));
    if (line.empty()) return row;
    line.remove_prefix(1);
  }
}

api::Cells CopyDecoder::split_csv(std::string_view line) const {
  api::Cells row;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    std::string value;
    bool has_quotes = false;
    for (bool is_within = false; at < line.size() && (is_within || line[at] != format_.delimiter); ++at) {
      const bool is_doubled = is_within && line[at] == format_.quote && line.substr(at + 1).starts_with(format_.quote);
      if (line[at] != format_.quote || is_doubled) {
        value += line[is_doubled ? ++at : at];
      } else {
        is_within = !is_within;
        has_quotes = true;
      }
    }
    row.push_back(!has_quotes && value == format_.null_text ? std::nullopt : std::optional(std::move(value)));
  }
  return row;
}

std::optional<api::Cells> CopyDecoder::next_binary() {
  Reader in(std::string_view(pending_).substr(taken_));
  if (in.rest().empty()) return std::nullopt;
  if (!has_started_ && !in.rest().starts_with(kSignature.substr(0, in.rest().size())))
    fail(ErrorKind::Invalid, "the data is not in COPY's binary format");
  api::Cells row;
  try {
    if (!has_started_) {
      in.bytes(kSignature.size() + 4);
      in.value();
    }
    const std::int16_t count = in.int16();
    has_ended_ = count < 0;
    for (int i = 0; i < count; ++i) row.emplace_back(in.value());
  } catch (const Error&) {
    if (is_finished_) throw;
    return std::nullopt;
  }
  has_started_ = true;
  taken_ = pending_.size() - in.rest().size();
  return has_ended_ ? std::nullopt : std::optional(std::move(row));
}

std::optional<api::Cells> CopyDecoder::next() {
  if (has_ended_) return std::nullopt;
  if (format_.kind == Kind::Binary) return next_binary();
  auto line = next_line();
  if (line && !std::exchange(has_started_, true)) {
    if (line->starts_with("\xEF\xBB\xBF")) line->remove_prefix(3);
    if (format_.has_header) line = next_line();
  }
  // In CSV that is data, unless nothing follows it.
  has_ended_ = line == "\\." && (format_.kind == Kind::Text || taken_ == pending_.size());
  if (!line || has_ended_) return std::nullopt;
  return format_.kind == Kind::Csv ? split_csv(*line) : split_text(*line);
}

}  // namespace tarn::server::postgres
