// JSON Lines, an array of objects, or objects one after another. Each cell keeps its JSON text.
#include <arrow/api.h>

#include <deque>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "sources/json_parser.h"
#include "sources/names.h"
#include "sources/reader.h"
#include "sources/text_stream.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

constexpr std::size_t kMaxColumns = 2000;
constexpr auto kNone = std::string_view::npos;

struct Span {
  std::size_t start = 0;
  std::size_t end = 0;
};

// Just past the value that starts at `at`, judged by quotes and brackets alone; kNone if the text ends first.
std::size_t value_end(std::string_view text, std::size_t at) {
  if (text[at] != '{' && text[at] != '[' && text[at] != '"') return text.find_first_of(",] \t\r\n", at + 1);
  for (std::size_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size()) break;
    }
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth == 0) return at + 1;
  }
  return kNone;
}

// Lines are better where they apply: a broken one does not hide those after it.
bool has_object_per_line(std::string_view text, bool named_so) {
  text = trim(text);
  if (named_so) {
    const std::string_view line = trim(text.substr(0, text.find_first_of("\r\n")));
    return !line.starts_with('[') && line != "{";
  }
  for (int checked = 0; checked < 2 && !text.empty(); ++checked) {
    const std::string_view line = trim(text.substr(0, text.find_first_of("\r\n")));
    if (!line.starts_with('{') || value_end(line, 0) != line.size()) return false;
    text = trim(text.substr(line.size()));
  }
  return true;
}

std::vector<Span> line_spans(std::string_view text) {
  const bool has_returns = text.find('\r') != kNone;
  std::vector<Span> spans;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = std::min(text.find('\n', start), text.size());
    if (has_returns) end = start + std::min(text.substr(start, end - start).find('\r'), end - start);
    if (const auto line = trim(text.substr(start, end - start)); !line.empty()) {
      const std::size_t first = line.data() - text.data();
      spans.push_back({first, first + line.size()});
    }
    start = end + 1;
  }
  return spans;
}

// Gathers objects into one column per key.
class ObjectColumns {
 public:
  // Returns why the record is bad, or nothing if it was added.
  std::string add(std::string_view record) {
    if (!record.starts_with('{')) return shown(record) + " is not a JSON object";
    if (std::string why = parser_.split(record, members_); !why.empty()) return why;
    ++records_;
    targets_.resize(members_.size(), kNone);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const std::string& name = members_[i].name;
      // Most records have the keys of the one before, in the same order.
      if (targets_[i] == kNone || columns_[targets_[i]].name != name) targets_[i] = column_of(name);
      if (std::exchange(columns_[targets_[i]].last_record, records_) == records_) {
        return "key " + shown(name) + " is given twice";
      }
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      auto& cells = columns_[targets_[i]].cells;
      if (cells.length() < rows_) check(cells.AppendNulls(rows_ - cells.length()));
      check(members_[i].value == "null" ? cells.AppendNull() : cells.Append(members_[i].value));
    }
    ++rows_;
    return {};
  }

  std::size_t width() const { return columns_.size(); }

  std::shared_ptr<arrow::RecordBatch> finish() {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (auto& column : columns_) {
      if (column.cells.length() == 0) continue;  // Only bad records have it.
      check(column.cells.AppendNulls(rows_ - column.cells.length()));
      fields.push_back(arrow::field(column.name, arrow::utf8()));
      arrays.push_back(unwrap(column.cells.Finish()));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows_, std::move(arrays));
  }

 private:
  struct Column {
    std::string name;
    arrow::StringBuilder cells;
    std::int64_t last_record = 0;
  };

  std::size_t column_of(const std::string& name) {
    const auto [entry, added] = by_key_.try_emplace(match_key(name), columns_.size());
    if (added) columns_.emplace_back().name = name;
    return entry->second;
  }

  JsonParser parser_;
  std::vector<JsonMember> members_;
  std::vector<std::size_t> targets_;
  std::deque<Column> columns_;
  std::unordered_map<std::string, std::size_t> by_key_;
  std::int64_t records_ = 0;
  std::int64_t rows_ = 0;
};

Rows decode(const std::string& file, const TextBlock& block, const std::vector<Span>& spans, bool records_only) {
  Rows rows{.cells = Cells::Json, .stored_bytes = block.stored_bytes, .text = block.text};
  const std::string_view text = *block.text;
  ObjectColumns columns;
  std::int64_t line = block.first_line;
  std::size_t counted = 0;
  for (const auto& [start, end] : spans) {
    line += count_line_ends(text.substr(counted, start - counted));
    counted = start;
    const std::string_view record = text.substr(start, end - start);
    if (std::string why = records_only ? "" : columns.add(record); why.empty()) {
      rows.lines.push_back(line);
      rows.originals.push_back(record);
    } else {
      rows.malformed.push_back({.line = line, .reason = std::move(why), .original = std::string(record)});
    }
    if (columns.width() > kMaxColumns) refuse(file, line, "the objects have more than 2000 different keys");
  }
  rows.batch = columns.finish();
  return rows;
}

class JsonReader : public Reader {
 public:
  JsonReader(const InputFile& file, const ReadOptions& options)
      : name_(file.name()),
        block_bytes_(options.block_bytes),
        records_only_(options.records_only),
        stream_(file, options.encoding) {
    if (!options.columns.empty()) {
      fail(ErrorKind::Invalid, "--columns does not apply to JSON, whose keys have no order; rename with --transform");
    }
    stream_.fill(1 << 20);
    by_line_ = has_object_per_line(stream_.text(), file.format() == Format::JsonLines);
  }

  Piece next() override {
    stream_.fill(block_bytes_);
    while (!stream_.text().empty()) {
      std::vector<Span> spans;
      const std::size_t size = by_line_ ? whole_lines() : whole_values(spans);
      if (size > 0) return piece(stream_.take(size), std::move(spans));
      if (stream_.ended()) refuse(name_, stream_.line(), "invalid JSON: a string, object or array is not closed");
      stream_.grow();
    }
    if (in_array_) refuse(name_, stream_.line(), "invalid JSON: the file ends before its array is closed");
    return {};
  }

  std::vector<std::string> notices() const override {
    if (stream_.guessed_encoding().empty()) return {};
    return {encoding_notice(stream_.guessed_encoding())};
  }

 private:
  Piece piece(TextBlock block, std::vector<Span> spans) const {
    return single_piece([name = name_, by_line = by_line_, records_only = records_only_, block = std::move(block),
                         spans = std::move(spans)] {
      return decode(name, block, by_line ? line_spans(*block.text) : spans, records_only);
    });
  }

  std::size_t whole_lines() const {
    const std::string_view text = stream_.text();
    if (stream_.ended() && text.size() <= block_bytes_) return text.size();
    std::size_t end = text.rfind('\n', block_bytes_);
    if (end == kNone) end = text.find('\n');
    if (end == kNone) end = text.substr(0, text.size() - 1).rfind('\r');
    return end != kNone ? end + 1 : (stream_.ended() ? text.size() : 0);
  }

  std::size_t whole_values(std::vector<Span>& spans) {
    const std::string_view text = stream_.text();
    std::size_t at = 0;
    while (at < text.size() && at < block_bytes_) {
      const char c = text[at];
      if (c == '\r' && at + 1 == text.size() && !stream_.ended()) break;
      if (c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == ',' || c == (in_array_ ? ']' : '[')) {
        if (c == '[' || c == ']') in_array_ = !in_array_;
        at += text.substr(at, 2) == "\r\n" ? 2 : 1;
        continue;
      }
      if (!in_array_ && c != '{') {
        if (at > 0) break;  // The rows before it come first.
        refuse(name_, stream_.line(), "invalid JSON: expected an object or an array of objects, not " + shown(text));
      }
      const std::size_t end = value_end(text, at);
      if (end == kNone) break;
      spans.push_back({std::exchange(at, end), end});
    }
    return at;
  }

  const std::string name_;
  const std::size_t block_bytes_;
  const bool records_only_;
  TextStream stream_;
  bool by_line_ = false;
  bool in_array_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_json(const InputFile& file, const ReadOptions& options) {
  return std::make_unique<JsonReader>(file, options);
}

}  // namespace tarn::sources
