#include "writer.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "status.h"

namespace tarn::python {
namespace {

// A data frame is often one huge batch, and a cancel is noticed only between slices. Slicing copies nothing.
constexpr std::int64_t kSliceRows = 256 << 10;

class Input : public arrow::RecordBatchReader {
 public:
  Input(Call& call, Rows& rows) : call_(call), rows_(rows) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_.schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* slice) override {
    try {
      call_.throw_if_cancelled();
      if (!batch_ || offset_ >= batch_->num_rows()) {
        batch_ = rows_.take(call_, next_++);
        offset_ = 0;
      }
      *slice = batch_ && batch_->num_rows() > kSliceRows ? batch_->Slice(offset_, kSliceRows) : batch_;
      offset_ += kSliceRows;
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      failure_ = std::current_exception();
      return arrow::Status::IOError(error.what());
    }
  }

  // A stream passes on only the message.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Call& call_;
  Rows& rows_;
  std::size_t next_ = 0;
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::int64_t offset_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Writer::Writer(Transaction transaction)
    : Resource("the transaction was rolled back, or its lake is closed"), transaction_(std::move(transaction)) {}

void Writer::write(Call& call, Operation operation, Rows& rows) {
  const Hold hold(*this, call);
  const auto input = std::make_shared<Input>(call, rows);
  ArrowArrayStream stream{};
  require(arrow::ExportRecordBatchReader(input, &stream));
  try {
    transaction_->write(operation, &stream);
  } catch (const Error&) {
    input->rethrow_failure();
    throw;
  }
}

WriteResult Writer::commit(Call& call) {
  const Hold hold(*this, call);
  call.throw_if_cancelled();
  return transaction_->commit(call.progress());
}

}  // namespace tarn::python
