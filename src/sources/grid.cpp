#include "sources/grid.h"

#include <arrow/api.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "sources/dates.h"
#include "sources/names.h"
#include "sources/numbers.h"
#include "sources/utf8.h"

namespace tarn::sources {
namespace {

constexpr std::size_t kMaxColumns = 16'384;
constexpr std::size_t kMaxTitleRows = 30;

std::size_t filled(const Sample::Row& row) {
  return std::ranges::count_if(row.cells, [](const auto& cell) { return !cell.empty(); });
}

// Up to the last cell with a value.
std::size_t extent(const Sample::Row& row) {
  std::size_t size = row.cells.size();
  while (size > 0 && row.cells[size - 1].empty()) --size;
  return size;
}

bool is_value(const std::string& cell) { return parse_number(cell) || parse_moment(cell); }

std::size_t count_known(const Sample::Row& row, const std::vector<std::string>& known_keys) {
  return std::ranges::count_if(row.cells, [&](const auto& cell) {
    return !cell.empty() && std::ranges::binary_search(known_keys, match_key(cell));
  });
}

// The first row that is about as full as most, unless that would pass over what looks like a header.
std::size_t header_by_shape(const std::vector<Sample::Row>& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const auto& row : rows) ++counts[filled(row)];
  const std::size_t usual = std::ranges::max_element(counts, {}, [](const auto& entry) {
                              return std::pair(entry.second, entry.first);
                            })->first;
  for (std::size_t i = 0; i < std::min(rows.size(), kMaxTitleRows); ++i) {
    const bool has_values = std::ranges::any_of(rows[i].cells, is_value);
    const bool touches_next = i + 1 < rows.size() && rows[i + 1].line == rows[i].line + 1;
    const bool wide = extent(rows[i]) >= usual && filled(rows[i]) + 1 >= usual && (filled(rows[i]) > 1 || usual < 3);
    const bool is_last_words = touches_next && filled(rows[i]) > 1 && std::ranges::any_of(rows[i + 1].cells, is_value);
    if (wide && has_values) return i > 0 && filled(rows[i - 1]) > 1 && rows[i - 1].line + 1 == rows[i].line ? i - 1 : i;
    if (wide || (is_last_words && !has_values && filled(rows[i]) * 2 > usual)) return i;
  }
  return 0;
}

std::size_t find_header(const std::vector<Sample::Row>& rows, const ReadOptions& options, std::size_t& known) {
  std::vector<std::string> keys(options.known_names.size());
  std::ranges::transform(options.known_names, keys.begin(), match_key);
  std::ranges::sort(keys);
  std::size_t best = header_by_shape(rows);
  known = count_known(rows[best], keys);
  for (std::size_t i = 0; i < std::min(rows.size(), kMaxTitleRows) && !keys.empty(); ++i) {
    const std::size_t count = count_known(rows[i], keys);
    if (count > known) {
      best = i;
      known = count;
    }
  }
  return best;
}

void read_header(const std::vector<Sample::Row>& rows, std::size_t header, Layout& layout) {
  layout.header_line = rows[header].line;
  layout.header = rows[header].cells;
  layout.names = layout.header;
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    const auto has_value = [&](const Sample::Row& row) { return i < row.cells.size() && !row.cells[i].empty(); };
    const bool used = !layout.names[i].empty() || std::ranges::any_of(std::span(rows).subspan(header), has_value);
    if (used && avro_name(layout.names[i]).empty()) layout.names[i] = default_name(i);
    layout.names[i] = escape_invalid(layout.names[i]);
  }
  if (header > 0) {
    layout.notices.push_back(fmt::format("the header is on line {}; what is above it was skipped", layout.header_line));
  }
  if (layout.known == 0 && std::ranges::any_of(layout.header, is_value)) {
    layout.notices.push_back(
        fmt::format("line {} was taken as the header; if it is a row, give --no-header", layout.header_line));
  }
}

// Files that were joined keep their byte order marks, which hide a first cell's quotes from the parser.
std::string_view as_heading(const Cell& cell) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (!cell.text.starts_with(kMark)) return trim(cell.text);
  const std::string_view text = trim(cell.text.substr(kMark.size()));
  return text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

bool is_blank(std::span<const Cell> cells) {
  return std::ranges::all_of(cells, [&](const Cell& cell) {
    return cell.quoted ? cell.text.empty() && cells.size() > 1 : trim(cell.text).empty();
  });
}

void Sample::add(std::int64_t line, std::span<const Cell> cells) {
  if (is_blank(cells)) return;
  Row& row = rows.emplace_back(line);
  for (const Cell& cell : cells.first(std::min(cells.size(), kMaxColumns + 1))) row.cells.emplace_back(trim(cell.text));
}

Layout find_layout(const Sample& sample, const ReadOptions& options) {
  Layout layout;
  const auto& rows = sample.rows;
  if (rows.empty()) return layout;
  const std::size_t first = options.header ? find_header(rows, options, layout.known) : 0;
  if (options.header) {
    read_header(rows, first, layout);
  } else {
    for (std::size_t i = 0; i < rows.front().cells.size(); ++i) layout.names.push_back(default_name(i));
  }
  while (!layout.names.empty() && layout.names.back().empty()) layout.names.pop_back();
  const auto fitting = std::ranges::count_if(std::span(rows).subspan(first), [&](const Sample::Row& row) {
    return row.cells.size() >= layout.names.size() && extent(row) <= layout.names.size();
  });
  layout.fit = static_cast<double>(fitting) / static_cast<double>(rows.size());
  return layout;
}

void name_columns(Layout& layout, const ReadOptions& options) {
  if (layout.names.size() > kMaxColumns) fail(ErrorKind::Invalid, "it has more than {} columns", kMaxColumns);
  const auto& names = options.columns.empty() ? options.positional_names : options.columns;
  if (names.empty() || layout.names.empty()) return;
  if (!options.header) {  // Each row is then held to this width.
    layout.names = names;
    return;
  }
  const auto count = layout.names.size() - std::ranges::count(layout.names, "");
  if (count != names.size()) {
    fail(ErrorKind::Invalid, "it has {} columns, but --columns names {}", count, names.size());
  }
  auto given = names.begin();
  for (auto& name : layout.names) {
    if (!name.empty()) name = *given++;
  }
}

GridBuilder::GridBuilder(const Layout& layout, std::optional<std::string> null_text)
    : layout_(layout), null_text_(std::move(null_text)), columns_(layout.names.size()) {}

bool GridBuilder::is_data(std::int64_t line, std::span<const Cell> cells) const {
  if (line <= layout_.header_line || is_blank(cells)) return false;
  return cells.size() < 2 || !std::ranges::equal(cells, layout_.header, {}, as_heading);
}

std::string GridBuilder::add(std::int64_t line, std::span<const Cell> cells) {
  const auto& names = layout_.names;
  const auto misfit = [&] {
    return fmt::format("the row has {} field{}, but {} are expected", cells.size(), cells.size() == 1 ? "" : "s",
                       names.size());
  };
  if (cells.size() < names.size()) return misfit();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if ((i < names.size() && !names[i].empty()) || trim(cells[i].text).empty()) continue;
    return fmt::format("{}{} is in field {}, which has no name", i < names.size() ? "" : misfit() + ": ",
                       shown(cells[i].text), i + 1);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto& [text, quoted] = cells[i];
    check(!quoted && (text.empty() || text == null_text_) ? columns_[i].AppendNull() : columns_[i].Append(text));
  }
  lines_.push_back(line);
  return {};
}

void GridBuilder::finish(Rows& rows) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (layout_.names[i].empty()) continue;
    fields.push_back(arrow::field(layout_.names[i], arrow::utf8()));
    arrays.push_back(unwrap(columns_[i].Finish()));
  }
  rows.batch = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(lines_), std::move(arrays));
  rows.lines = std::move(lines_);
}

}  // namespace tarn::sources
