#include "rows.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <optional>

#include "status.h"
#include "tarn/stream.h"

namespace tarn::python {
namespace {

class LibraryReader : public arrow::RecordBatchReader {
 public:
  explicit LibraryReader(std::shared_ptr<Rows> rows) : rows_(std::move(rows)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      run_for_library([&](Call& call) { *batch = rows_->take(call, next_); });
      ++next_;
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      return arrow::Status::IOError(error.what());
    }
  }

 private:
  std::shared_ptr<Rows> rows_;
  std::size_t next_ = 0;
};

}  // namespace

void Batches::to_stream(ArrowArrayStream* out) const {
  require(arrow::ExportRecordBatchReader(require(arrow::RecordBatchReader::Make(batches, schema)), out));
}

Rows::Rows(std::shared_ptr<Resource> source, ArrowArrayStream* stream) : source_(std::move(source)), stream_(*stream) {
  stream->release = nullptr;
  try {
    ArrowSchema exported{};
    if (stream_.get_schema(&stream_, &exported) != 0) {
      const char* cause = stream_.get_last_error(&stream_);
      throw Error(ErrorKind::Invalid, std::string("the stream has no schema: ") + (cause != nullptr ? cause : "?"));
    }
    schema_ = require(arrow::ImportSchema(&exported));
  } catch (const std::exception&) {
    abandon();
    throw;
  }
}

Rows::~Rows() { abandon(); }

std::shared_ptr<Rows> Rows::alone(ArrowArrayStream* stream) {
  return std::make_shared<Rows>(std::make_shared<Resource>("the stream is closed"), stream);
}

void Rows::abandon() {
  if (stream_.release != nullptr) stream_.release(&stream_);
  stream_.release = nullptr;
}

std::shared_ptr<arrow::RecordBatch> Rows::pull(Call& call) {
  if (failure_) std::rethrow_exception(failure_);
  if (is_finished_) return nullptr;
  try {
    call.throw_if_cancelled();
    ArrowArray batch{};
    if (read_next(&stream_, &batch)) return require(arrow::ImportRecordBatch(&batch, schema_));
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    abandon();
    throw;
  }
  abandon();
  is_finished_ = true;
  return nullptr;
}

void Rows::require_kept(std::size_t number) const {
  if (number >= forgotten_) return;
  throw Error(ErrorKind::Invalid,
              "the result was already read as a stream, which keeps no rows; run the query again, or call to_arrow() "
              "first to keep them");
}

Batches Rows::collect(Call& call, std::int64_t rows) {
  std::optional<Resource::Hold> hold;
  if (!is_finished_) hold.emplace(*source_, call);
  require_kept(0);
  std::int64_t held = 0;
  for (const auto& batch : kept_) held += batch->num_rows();
  while (!is_finished_ && (rows < 0 || held < rows)) {
    if (auto batch = pull(call)) held += kept_.emplace_back(std::move(batch))->num_rows();
  }
  return {schema_, kept_, is_finished_};
}

std::shared_ptr<arrow::RecordBatch> Rows::take(Call& call, std::size_t number) {
  std::optional<Resource::Hold> hold;
  if (!is_finished_) hold.emplace(*source_, call);
  require_kept(number);
  if (number - forgotten_ < kept_.size()) return kept_[number - forgotten_];
  auto batch = pull(call);
  if (batch) {
    forgotten_ += kept_.size() + 1;
    kept_.clear();
  }
  return batch;
}

void Rows::to_stream(ArrowArrayStream* out) {
  require(arrow::ExportRecordBatchReader(std::make_shared<LibraryReader>(shared_from_this()), out));
}

void Rows::keep_the_rest(Call& call) {
  try {
    while (auto batch = pull(call)) kept_.push_back(std::move(batch));
  } catch (const Error&) {
    // It is this result's failure, which its reader gets.
    call.throw_if_cancelled();
  }
}

}  // namespace tarn::python
