#include "session.h"

namespace tarn::python {
namespace {

std::shared_ptr<Rows> rows_of(Result& result, Resource& source) {
  ArrowArrayStream stream{};
  result.to_arrow(&stream);
  return std::make_shared<Rows>(source.shared_from_this(), &stream);
}

}  // namespace

Session::Session(Connection connection)
    : Resource("the session, or its lake, is closed"), connection_(std::move(connection)) {}

// Otherwise the connection would wait for a query that nobody reads.
Session::~Session() { Session::interrupt(); }

void Session::interrupt() {
  if (connection_) connection_->cancel();
}

void Session::release() {
  interrupt();
  if (const auto rows = streaming_.lock()) rows->abandon();
  connection_.reset();
}

Answer Session::execute(Call& call, const std::string& statement, const Parameters& parameters,
                        bool controls_transaction) {
  const Hold hold(*this, call);
  if (const auto rows = streaming_.lock()) rows->keep_the_rest(call);
  call.throw_if_cancelled();
  ProgressCallback progress;
  if (controls_transaction) {
    // A COMMIT ends with a query, and to cancel that would report a commit that stands as cancelled.
    call.on_cancel({});
    progress = [&](const Progress& now) { return now.stage == "querying" || !call.is_cancelled(); };
  }
  Result result = connection_->execute(statement, parameters, progress);
  Answer answer{rows_of(result, *this), result.columns(), result.notices(), result.written()};
  streaming_ = answer.rows;
  if (answer.columns.empty()) {
    Call uncancelled;
    answer.rows->keep_the_rest(uncancelled);
  }
  return answer;
}

Feed::Feed(ChangeReader reader) : Resource("the lake is closed"), reader_(std::move(reader)) {}

void Feed::interrupt() {
  if (reader_) reader_->cancel();
}

void Feed::release() {
  interrupt();
  if (const auto rows = streaming_.lock()) rows->abandon();
  reader_.reset();
}

std::shared_ptr<Rows> Feed::poll(Call& call) {
  const Hold hold(*this, call);
  auto result = reader_->poll();
  position_ = reader_->position();
  auto rows = result ? rows_of(*result, *this) : nullptr;
  streaming_ = rows;
  return rows;
}

void Feed::acknowledge(Call& call) {
  const Hold hold(*this, call);
  if (!position_.empty()) reader_->acknowledge(position_);
}

}  // namespace tarn::python
