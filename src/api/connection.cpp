#include "tarn/connection.h"

#include <arrow/c/bridge.h>

#include "base/error.h"
#include "sql/session.h"

namespace tarn {

Result::Result(std::shared_ptr<sql::Rows> rows) : rows_(std::move(rows)) {}

const std::vector<ResultColumn>& Result::columns() const { return rows_->columns(); }
const std::vector<std::string>& Result::notices() const { return rows_->notices(); }
const std::optional<WriteResult>& Result::written() const { return rows_->written(); }

TextRows Result::next_text(TextStyle style) { return rows_->next_text(style); }
void Result::to_arrow(ArrowArrayStream* out) { check(arrow::ExportRecordBatchReader(sql::to_reader(rows_), out)); }

Connection::Connection(std::shared_ptr<sql::Session> session) : session_(std::move(session)) {}

Result Connection::query(std::string_view statement, const ProgressCallback& progress) {
  return execute(statement, {}, progress);
}

Result Connection::execute(std::string_view statement, const Parameters& parameters, const ProgressCallback& progress) {
  return Result(session_->run(statement, parameters, progress));
}

bool Connection::has_uncommitted_writes() const { return session_->has_uncommitted_writes(); }

void Connection::cancel() { session_->cancel(); }

}  // namespace tarn
