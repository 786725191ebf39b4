// Cells to one Arrow column. For one thread.
#pragma once

#include <arrow/array/builder_binary.h>

#include <string>
#include <vector>

#include "connectors/cells.h"

namespace tarn::connectors {

class ColumnBuilder {
 public:
  explicit ColumnBuilder(TypePtr type) : type_(std::move(type)) {}

  // A cell without a value gives a null.
  void append(const Cell& cell, const SourceColumn& column);
  void append_null();

  // `zone` is for times that the source gives without one.
  sources::Converted finish(const sources::TimeZone& zone = {});

 private:
  TypePtr type_;
  arrow::StringBuilder text_;
  std::string scratch_;
  std::vector<sources::Problem> problems_;
};

}  // namespace tarn::connectors
