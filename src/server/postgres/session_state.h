// What PostgreSQL's clients expect of a session beyond SQL: its settings, and transactions that fail as a whole.
// For one thread at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/client.h"
#include "sql/statements/parser.h"

namespace tarn::server::postgres {

class SessionState {
 public:
  // `startup` is what the client sent as it connected.
  SessionState(Client& client, Properties startup);

  struct Translation {
    std::string statement;  // What is left to run, if anything.
    std::string tag;        // Set if the statement was one of the session's own.
  };

  // Does at once what only concerns this. Throws within a failed transaction, unless the statement ends it.
  Translation begin(const std::string& statement);
  // The query that a statement stands for, with nothing done.
  std::string query_of(const std::string& statement) const;
  void note_write() { ++writes_; }
  void note_failure() { has_failed_ = client_->session().is_in_transaction(); }

  // Outside a transaction, in a session that was set to be read-only.
  bool takes_only_reads() const;
  // Back to how the session began.
  void discard();

  char status() const;
  // The settings that clients follow, as far as they have changed since the last call.
  Properties changed_settings();

 private:
  std::string control_transaction(sql::Parser& parser);
  std::string control_savepoint(sql::Parser& parser);
  bool set(const std::string& name, const std::string& value);
  bool run_set(sql::Parser& parser);
  void restart_transaction();
  void apply_startup();

  Client* client_;
  Properties startup_;
  Properties settings_;
  Properties before_local_;  // The values that SET LOCAL has replaced.
  Properties reported_;
  bool has_failed_ = false;
  bool is_read_only_ = false;
  std::int64_t writes_ = 0;
  std::vector<std::pair<std::string, std::int64_t>> savepoints_;  // With the writes before each.
};

// The error of a statement within a failed transaction.
class InFailedTransaction : public Error {
 public:
  InFailedTransaction()
      : Error(ErrorKind::Invalid, "current transaction is aborted, commands ignored until end of transaction block") {}
};

}  // namespace tarn::server::postgres
