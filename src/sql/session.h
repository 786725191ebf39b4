// One SQL session. For one thread at a time, apart from cancel().
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "catalog/estate.h"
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
class Guard;

// What DuckDB does not keep for it.
struct SessionSettings {
  bool overwrites_dynamically = false;
  // A statement that cannot be in a transaction runs beside one that has written nothing. Most drivers are always in
  // one.
  bool steps_out_of_transactions = false;
  std::map<std::string, std::shared_ptr<const Change>> prepared;  // By the name in lower case.
  std::string step;  // `pipeline.step`. A step's CREATE statements can be run again.
};

// Whose session it is, and for the audit log how they came.
struct Visitor {
  catalog::Account account;
  std::string protocol = "local";
  std::string address;
};

// Rows that a client has sent, which statements read as tarn_input().
struct Input {
  std::shared_ptr<arrow::Schema> schema;
  std::function<std::shared_ptr<arrow::RecordBatchReader>()> open;
};

// What a statement would give, as far as that shows without running it.
struct Description {
  std::shared_ptr<Rows> shape;                         // Its columns. Null if it gives no rows, or they are unknown.
  std::map<std::string, std::string> parameter_types;  // Those that their places decide.
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  // With no visitor, no access rules apply.
  Session(duckdb::DuckDB& database, std::shared_ptr<LakeContext> lake, std::optional<Visitor> visitor);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Runs one statement.
  std::shared_ptr<Rows> run(std::string_view statement, const Parameters& parameters = {},
                            const ProgressCallback& progress = {});
  Description describe(std::string_view statement);
  // Runs work that is no statement as if it were this one: under the rules of now, and into the audit log.
  // With `logs_success` off, only a failure is logged.
  void run_as_statement(std::string_view statement, const std::function<void()>& work, bool logs_success = true);
  // For the audit log. `failure` may be null.
  void record(std::string_view statement, const std::exception* failure);
  void cancel();

  // Sets its database, if that still exists, and its time zone. This is no statement.
  void start_in(const std::string& database, const std::string& zone);
  // The tables and views that the last statement asked for, if it has a user.
  const std::set<catalog::Object>& last_reads() const { return last_reads_; }

  std::string time_zone();
  bool is_in_transaction();
  // These are no statements, so nothing can refuse or cancel them. Outside a transaction, the last two do nothing.
  void begin(bool is_read_only);
  void roll_back();
  void commit_temporary_changes();  // For a transaction with no write to the lake.
  bool has_uncommitted_writes();
  bool has_temporary_changes();
  // Drops the temporary tables and views, the variables, and what was set or prepared.
  void discard();
  // Returns false unless the settings allow it. The transaction starts afresh after the statement.
  bool step_out_of_transaction();
  void set_input(std::optional<Input> input);
  // The running statement is about access.
  void note_grant() { is_grant_ = true; }

  duckdb::Connection& connection() { return *connection_; }
  LakeContext& lake() { return *lake_; }
  const std::shared_ptr<LakeContext>& shared_lake() { return lake_; }
  Guard& guard();
  SessionSettings& settings() { return settings_; }

 private:
  void prepare_for(std::string_view statement);

  std::shared_ptr<LakeContext> lake_;
  std::optional<Visitor> visitor_;
  std::unique_ptr<duckdb::Connection> connection_;
  SessionSettings settings_;
  std::atomic<bool> is_cancelled_ = false;
  std::set<catalog::Object> last_reads_;
  bool is_grant_ = false;
  bool has_stepped_out_ = false;
};

}  // namespace tarn::sql
