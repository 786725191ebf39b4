// The embedded DuckDB of one lake. Thread safe.
#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "catalog/estate.h"
#include "catalog/lineage.h"
#include "sql/session.h"
#include "tarn/progress.h"

namespace tarn::sql {

class Engines;

class Engine {
 public:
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
                                                      const std::string& timezone, const ProgressCallback& progress,
                                                      std::vector<catalog::Edge>* lineage = nullptr);

 private:
  friend class Engines;
  Engine(Engines& engines, const catalog::Realm& realm, bool is_guarded);

  std::shared_ptr<LakeContext> lake_;
  std::unique_ptr<duckdb::DuckDB> database_;
};

// An estate's engines, each started on first use. Each tenant has one of its own, which knows no other's names and
// runs out of memory by itself.
class Engines : public std::enable_shared_from_this<Engines> {
 public:
  // They also run the blocking checks of every write in the estate's environment.
  static std::shared_ptr<Engines> serve(std::shared_ptr<catalog::Estate> estate);
  explicit Engines(std::shared_ptr<catalog::Estate> estate) : estate_(std::move(estate)) {}

  catalog::Estate& estate() const { return *estate_; }
  Engine& unguarded();  // For the lake's owner, whom no rule binds.
  std::shared_ptr<Session> connect(Visitor visitor);
  std::shared_ptr<Session> connect(const catalog::Realm& realm, const catalog::Author& author);

 private:
  friend class Engine;
  std::shared_ptr<Engine> engine_of(const catalog::Realm& realm);

  const std::shared_ptr<catalog::Estate> estate_;
  std::mutex mutex_;
  std::unique_ptr<Engine> unguarded_;
  std::map<std::string, std::shared_ptr<Engine>> engines_;  // By tenant's id.
};

}  // namespace tarn::sql
