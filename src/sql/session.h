// One SQL session. For one thread at a time, apart from cancel().
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "sql/rows.h"
#include "tarn/connection.h"
#include "tarn/progress.h"

namespace duckdb {
class Connection;
class DuckDB;
}  // namespace duckdb

namespace tarn::sql {

struct Change;
struct LakeContext;

// What DuckDB does not keep for it.
struct SessionSettings {
  bool overwrites_dynamically = false;
  std::map<std::string, std::shared_ptr<const Change>> prepared;  // By the name in lower case.
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(duckdb::DuckDB& database, std::shared_ptr<LakeContext> lake);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Runs one statement.
  std::shared_ptr<Rows> run(std::string_view statement, const Parameters& parameters = {},
                            const ProgressCallback& progress = {});
  void cancel();
  bool has_uncommitted_writes();

  duckdb::Connection& connection() { return *connection_; }
  LakeContext& lake() { return *lake_; }
  SessionSettings& settings() { return settings_; }

 private:
  std::shared_ptr<LakeContext> lake_;
  std::unique_ptr<duckdb::Connection> connection_;
  SessionSettings settings_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace tarn::sql
