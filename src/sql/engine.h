// The embedded DuckDB of one lake. Thread safe.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "catalog/names.h"
#include "sql/session.h"
#include "tarn/progress.h"

namespace tarn::sql {

class Engine {
 public:
  explicit Engine(std::shared_ptr<catalog::Names> names);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // A session may outlive the engine.
  std::shared_ptr<Session> connect();

  // The query with only those parts of its WHERE that need no column but these.
  std::string filtered_only_by(const std::string& query, const std::vector<std::string>& columns);

  // Runs `query` over a view `input` of the reader's rows, keeping their order. The view can be read only once.
  std::shared_ptr<arrow::RecordBatchReader> transform(const std::string& query,
                                                      std::shared_ptr<arrow::RecordBatchReader> input,
                                                      const std::string& timezone, const ProgressCallback& progress);

 private:
  std::shared_ptr<LakeContext> lake_;
  std::unique_ptr<duckdb::DuckDB> database_;
};

}  // namespace tarn::sql
