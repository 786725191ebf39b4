#include "tarn/connection.h"

#include <arrow/c/bridge.h>
#include <arrow/table.h>

#include <algorithm>

#include "api/stream.h"
#include "base/error.h"
#include "base/text.h"
#include "sql/session.h"
#include "sql/tokens.h"

namespace tarn {

Result::Result(std::shared_ptr<sql::Rows> rows) : rows_(std::move(rows)) {}

const std::vector<ResultColumn>& Result::columns() const { return rows_->columns(); }
const std::vector<std::string>& Result::notices() const { return rows_->notices(); }
const std::optional<WriteResult>& Result::written() const { return rows_->written(); }

TextRows Result::next_text(TextStyle style) { return rows_->next_text(style); }
void Result::to_arrow(ArrowArrayStream* out) { api::export_stream(sql::to_reader(rows_), out); }

Connection::Connection(std::shared_ptr<sql::Session> session) : session_(std::move(session)) {}

Result Connection::query(std::string_view statement, const ProgressCallback& progress) {
  return execute(statement, {}, progress);
}

Result Connection::execute(std::string_view statement, const Parameters& parameters, const ProgressCallback& progress) {
  return Result(session_->run(statement, parameters, progress));
}

Result Connection::query_over(ArrowArrayStream* rows, std::string_view statement) {
  const auto all =
      unwrap(unwrap(arrow::ImportRecordBatchReader(rows), ErrorKind::Invalid)->ToTable(), ErrorKind::Invalid);
  session_->set_input(sql::Input{all->schema(), [all] { return std::make_shared<arrow::TableBatchReader>(all); }});
  const std::shared_ptr<void> forget(nullptr, [&](void*) { session_->set_input(std::nullopt); });
  return query(statement);
}

bool Connection::has_uncommitted_writes() const { return session_->has_uncommitted_writes(); }

void Connection::cancel() { session_->cancel(); }

std::vector<Placeholder> find_placeholders(std::string_view statement) {
  const std::vector<sql::Token> tokens = sql::tokenize(statement);
  std::vector<Placeholder> found;
  std::uint64_t greatest = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const sql::Token& mark = tokens[i];
    if (!mark.is("?") && !mark.is("$")) continue;
    const sql::Token next =
        i + 1 < tokens.size() && tokens[i + 1].text.begin() == mark.text.end() ? tokens[i + 1] : sql::Token();
    const auto offset = static_cast<std::size_t>(mark.text.begin() - statement.begin());
    if (next.kind == sql::TokenKind::Number || (mark.is("$") && next.kind == sql::TokenKind::Word)) {
      const auto number = parse_integer(next.text);
      found.push_back({number ? std::to_string(*number) : std::string(next.text), offset, 1 + next.text.size()});
      greatest = std::max<std::uint64_t>(greatest, number.value_or(0));
    } else if (mark.is("?")) {
      found.push_back({std::to_string(++greatest), offset, 1});
    }
  }
  return found;
}

}  // namespace tarn
