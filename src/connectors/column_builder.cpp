#include "connectors/column_builder.h"

#include <arrow/array.h>

#include <algorithm>

#include "base/error.h"
#include "connectors/spelling.h"

namespace tarn::connectors {

void ColumnBuilder::append_null() { check(text_.AppendNull()); }

void ColumnBuilder::append(const Cell& cell, const SourceColumn& column) {
  if (!cell.has_value()) return append_null();
  std::string_view text = cell.text;
  try {
    if (column.spelling != Spelling::Plain) text = respell(cell, column, *type_, scratch_);
  } catch (const Error& error) {
    problems_.push_back({text_.length(), error.what()});
    return append_null();
  }
  check(text_.Append(text));
}

sources::Converted ColumnBuilder::finish(const sources::TimeZone& zone) {
  ArrayPtr text = unwrap(text_.Finish());
  if (type_->id() == arrow::Type::BINARY) text = unwrap(text->View(type_));
  sources::Converted result = sources::convert(text, type_, {.zone = zone});
  std::ranges::move(std::exchange(problems_, {}), std::back_inserter(result.problems));
  return result;
}

}  // namespace tarn::connectors
