// Runs a load's query over its files. For one thread at a time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/load_feed.h"
#include "catalog/lineage.h"
#include "sources/input_schema.h"
#include "tarn/load.h"

namespace tarn::sql {
class Engine;
}

namespace tarn::api {

// The columns of the view `input`. Where `table` (which may be null) has a column of the same name, text stays as
// written if that is a string, and a column without values takes its type. The columns named in `identity`
// are never doubles.
std::shared_ptr<arrow::Schema> view_schema(const std::vector<sources::InputColumn>& columns, const arrow::Schema* table,
                                           const std::vector<std::string>& identity);

class Transform {
 public:
  // Rows that cannot be read go to `bad_rows`. The references must outlive this object.
  Transform(sql::Engine& engine, const LoadOptions& options, std::shared_ptr<arrow::Schema> view,
            sources::SourceChain& files, BadRows& bad_rows, ProgressMeter& meter);
  ~Transform();
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;

  std::vector<sources::InputColumn> columns() const;
  sources::Task next();
  std::int64_t rows_read() const;
  const std::vector<catalog::Edge>& edges() const { return edges_; }

 private:
  class Input;

  std::shared_ptr<Input> input_;
  std::vector<catalog::Edge> edges_;
  std::shared_ptr<arrow::RecordBatchReader> result_;
  std::int64_t result_rows_ = 0;
  bool ended_ = false;
};

}  // namespace tarn::api
