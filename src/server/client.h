// A user's SQL session within the server's limits. For one thread at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/hub.h"

namespace tarn::server {

// A statement counts as running until its last row is read, or this is dropped.
class Answer {
 public:
  Answer(std::shared_ptr<sql::Rows> rows, std::unique_ptr<Admission::Ticket> ticket);

  sql::Rows& rows() const { return *rows_; }
  bool has_rows() const { return !rows_->columns().empty(); }

  TextRows next_text(TextStyle style, TextStyle nested_style);
  std::shared_ptr<arrow::RecordBatch> next_batch();
  // It goes on counting after this has been moved.
  std::shared_ptr<const std::int64_t> rows_read() const { return rows_read_; }
  void watch(IsGone is_gone);
  bool is_stopped() const { return ticket_ && ticket_->is_stopped(); }

 private:
  std::shared_ptr<sql::Rows> rows_;
  std::unique_ptr<Admission::Ticket> ticket_;
  std::shared_ptr<std::int64_t> rows_read_ = std::make_shared<std::int64_t>(0);
};

// A parameter's value as text, and the SQL type that its client gave it, if any.
struct Argument {
  std::optional<std::string> text;
  std::string type;
};

struct Bound {
  std::string statement;
  Parameters parameters;
};

// The values stay parameters. Only their types enter the statement, as casts.
Bound bind(const std::string& statement, const std::vector<Argument>& arguments);
// The greatest number that a parameter has.
std::size_t count_parameters(const std::string& statement);

class Client {
 public:
  Client(Hub& hub, sql::Visitor visitor);

  Answer run(const std::string& statement, const Parameters& parameters = {});
  Answer run_over(const sql::Input& input, const std::string& statement);
  sql::Description describe(const std::string& statement);
  // Runs work that is no statement as if it were this one. The work is to stop once its callback says so.
  void perform(const std::string& statement, const std::function<void(const ProgressCallback&)>& work,
               bool logs_success = true);

  sql::Session& session() const { return *session_; }
  const sql::Visitor& visitor() const { return visitor_; }

  IsGone is_gone;
  std::optional<std::chrono::milliseconds> timeout;  // Below the server's own.

 private:
  std::unique_ptr<Admission::Ticket> admit(const std::string& statement);

  Hub* hub_;
  sql::Visitor visitor_;
  std::shared_ptr<sql::Session> session_;
};

}  // namespace tarn::server
