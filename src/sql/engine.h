// The embedded DuckDB of one lake. Thread safe.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "catalog/estate.h"
#include "sql/session.h"
#include "tarn/progress.h"

namespace tarn::sql {

class Engine {
 public:
  // For the lake's owner, whom no rule binds.
  explicit Engine(const std::shared_ptr<catalog::Estate>& estate);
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
  friend class GuardedEngines;
  Engine(const std::shared_ptr<catalog::Estate>& estate, const catalog::Realm& realm, bool is_guarded);

  std::shared_ptr<LakeContext> lake_;
  std::unique_ptr<duckdb::DuckDB> database_;
};

// Sessions under access rules. Each tenant has an engine of its own, which knows no other's names and
// runs out of memory by itself.
class GuardedEngines {
 public:
  explicit GuardedEngines(std::shared_ptr<catalog::Estate> estate) : estate_(std::move(estate)) {}

  std::shared_ptr<Session> connect(Visitor visitor);

 private:
  std::shared_ptr<Engine> engine_of(const catalog::Realm& realm);

  const std::shared_ptr<catalog::Estate> estate_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Engine>> engines_;  // By tenant's id.
};

}  // namespace tarn::sql
