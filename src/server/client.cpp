#include "server/client.h"

#include <arrow/record_batch.h>

#include <algorithm>

#include "base/error.h"
#include "sql/statements/parser.h"

namespace tarn::server {
namespace {

constexpr std::int64_t kMaxParameters = 65'535;

}  // namespace

Answer::Answer(std::shared_ptr<sql::Rows> rows, std::unique_ptr<Admission::Ticket> ticket)
    : rows_(std::move(rows)), ticket_(has_rows() ? std::move(ticket) : nullptr) {}

TextRows Answer::next_text(TextStyle style, TextStyle nested_style) {
  TextRows rows;
  if (ticket_) ticket_->run([&] { rows = rows_->next_text(style, nested_style); });
  if (rows.empty()) ticket_.reset();
  *rows_read_ += std::ssize(rows);
  return rows;
}

std::shared_ptr<arrow::RecordBatch> Answer::next_batch() {
  std::shared_ptr<arrow::RecordBatch> batch;
  if (ticket_) ticket_->run([&] { batch = rows_->next_batch(); });
  if (!batch) ticket_.reset();
  *rows_read_ += batch ? batch->num_rows() : 0;
  return batch;
}

void Answer::watch(IsGone is_gone) {
  if (ticket_) ticket_->watch(std::move(is_gone));
}

std::size_t count_parameters(const std::string& statement) {
  std::int64_t count = 0;
  for (const Placeholder& mark : find_placeholders(statement))
    count = std::max(count, parse_integer(mark.name).value_or(0));
  if (count > kMaxParameters) fail(ErrorKind::Invalid, "a statement takes at most {} parameters", kMaxParameters);
  return count;
}

Bound bind(const std::string& statement, const std::vector<Argument>& arguments) {
  Bound bound;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& text = arguments[i].text;
    bound.parameters[std::to_string(i + 1)] = text ? std::optional<Literal>(*text) : std::nullopt;
  }
  // A procedure takes constants, and no expression.
  const bool takes_casts = !sql::Parser(statement).sees("CALL");
  std::size_t copied = 0;
  for (const Placeholder& mark : find_placeholders(statement)) {
    const std::int64_t number = parse_integer(mark.name).value_or(0);
    if (!takes_casts || number < 1 || number > std::ssize(arguments) || arguments[number - 1].type.empty()) continue;
    bound.statement += statement.substr(copied, mark.offset - copied);
    bound.statement +=
        fmt::format("CAST({} AS {})", statement.substr(mark.offset, mark.size), arguments[number - 1].type);
    copied = mark.offset + mark.size;
  }
  bound.statement += statement.substr(copied);
  return bound;
}

Client::Client(Hub& hub, sql::Visitor visitor)
    : hub_(&hub), visitor_(std::move(visitor)), session_(hub.engines->connect(visitor_)) {
  session_->settings().steps_out_of_transactions = visitor_.protocol == "postgres";
}

std::unique_ptr<Admission::Ticket> Client::admit(const std::string& statement) {
  try {
    return std::make_unique<Admission::Ticket>(hub_->admission, session_, visitor_, is_gone, timeout);
  } catch (const Refusal& refusal) {
    session_->record(statement, &refusal);
    throw;
  }
}

Answer Client::run(const std::string& statement, const Parameters& parameters) {
  auto ticket = admit(statement);
  std::shared_ptr<sql::Rows> rows;
  ticket->run([&] { rows = session_->run(statement, parameters); });
  return {std::move(rows), std::move(ticket)};
}

Answer Client::run_over(const sql::Input& input, const std::string& statement) {
  session_->set_input(input);
  const std::shared_ptr<void> forget(nullptr, [&](void*) { session_->set_input(std::nullopt); });
  return run(statement);
}

sql::Description Client::describe(const std::string& statement) {
  sql::Description description;
  admit(statement)->run([&] { description = session_->describe(statement); });
  return description;
}

void Client::perform(const std::string& statement, const std::function<void(const ProgressCallback&)>& work,
                     bool logs_success) {
  const auto ticket = admit(statement);
  const ProgressCallback goes_on = [&](const Progress& /*state*/) { return !ticket->is_stopped(); };
  ticket->run([&] { session_->run_as_statement(statement, [&] { work(goes_on); }, logs_success); });
}

}  // namespace tarn::server
