#include "api/load_transform.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/error.h"
#include "sources/names.h"
#include "sql/engine.h"

namespace tarn::api {

// The files as one stream of one schema. The SQL engine calls it from threads of its own.
class Transform::Input : public arrow::RecordBatchReader {
 public:
  Input(const LoadOptions& options, std::shared_ptr<arrow::Schema> view, sources::SourceChain& files, BadRows& bad_rows,
        ProgressMeter& meter)
      : view_(std::move(view)),
        options_{.operation = Operation::Insert,
                 .rules = {.zone = sources::TimeZone(options.timezone), .null_text = options.null_text}},
        needs_all_columns_(options.operation == Operation::Upsert),
        files_(files),
        bad_rows_(bad_rows),
        meter_(meter) {}

  std::shared_ptr<arrow::Schema> schema() const override { return view_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const std::scoped_lock lock(mutex_);
    try {
      *batch = closed_ ? nullptr : read();
      return arrow::Status::OK();
    } catch (const std::exception& error) {
      failure_ = std::current_exception();
      closed_ = true;
      return arrow::Status::IOError(error.what());
    }
  }

  // The engine keeps only the text of an error, so the real one is thrown from here.
  void rethrow_failure() {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }

  // The engine may hold on to this object, but not to what it refers to.
  void detach() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    task_ = {};
  }

  std::int64_t rows_read() const { return rows_read_; }

  // A query can run long without asking for input.
  void check_cancelled() { meter_.advance(0, 0); }

 private:
  std::shared_ptr<arrow::RecordBatch> read() {
    while (true) {
      if (!task_.piece) task_ = files_.next();
      if (!task_.piece) return nullptr;
      auto rows = task_.piece();
      if (!rows) {
        task_ = {};
      } else if (auto batch = good_rows(*rows); batch->num_rows() > 0) {
        return batch;
      }
    }
  }

  std::shared_ptr<arrow::RecordBatch> good_rows(sources::Rows& rows) {
    auto options = options_for(options_, task_.source, rows.cells);
    if (needs_all_columns_) options.operation = Operation::Upsert;
    auto [conformed, bad] = reading(
        task_.source->file().name(), [&] { return sources::conform(*rows.batch, *view_, options); },
        ErrorKind::Internal);
    const std::int64_t count = rows.batch->num_rows() + std::ssize(rows.malformed);
    for (const auto& value : bad) rows.malformed.push_back(reject_of(rows, value, {}));
    std::ranges::stable_sort(rows.malformed, {}, &sources::Reject::line);
    bad_rows_.add(task_.source, rows.malformed);
    rows_read_ += count;
    meter_.advance(count, rows.stored_bytes);

    const auto good = without(conformed, bad);
    arrow::ArrayVector columns;
    for (const auto& field : view_->fields()) {
      const auto column = good->GetColumnByName(field->name());  // Only the delete marker can be absent.
      columns.push_back(column ? column : unwrap(arrow::MakeArrayOfNull(field->type(), good->num_rows())));
    }
    return arrow::RecordBatch::Make(view_, good->num_rows(), std::move(columns));
  }

  const std::shared_ptr<arrow::Schema> view_;
  const sources::ConformOptions options_;
  const bool needs_all_columns_;
  sources::SourceChain& files_;
  BadRows& bad_rows_;
  ProgressMeter& meter_;
  std::mutex mutex_;
  sources::Task task_;
  bool closed_ = false;
  std::exception_ptr failure_;
  std::atomic<std::int64_t> rows_read_ = 0;
};

std::shared_ptr<arrow::Schema> view_schema(const std::vector<sources::InputColumn>& columns, const arrow::Schema* table,
                                           const std::vector<std::string>& identity) {
  arrow::FieldVector fields;
  for (const auto& column : columns) {
    const auto match = table != nullptr ? sources::find_name(table->field_names(), column.name) : std::nullopt;
    const auto stored = match ? table->fields()[*match]->type() : nullptr;
    auto type = column.type;
    if (type->id() == arrow::Type::NA) type = stored ? stored : arrow::utf8();
    // As doubles, the keys 1.1 and 1.10 would be one.
    if (column.inferred && type->id() == arrow::Type::DOUBLE && sources::find_name(identity, column.name))
      type = column.is_whole ? arrow::int64() : arrow::utf8();
    if (column.inferred && stored && stored->id() == arrow::Type::STRING) type = stored;
    // What no table holds, such as nanoseconds, is passed on for the query to convert.
    const bool as_is = type->id() == arrow::Type::DURATION || type->id() == arrow::Type::TIMESTAMP ||
                       type->id() == arrow::Type::TIME64;
    fields.push_back(arrow::field(column.name, as_is ? type : sources::table_type(type)));
  }
  if (fields.empty()) fail(ErrorKind::Invalid, "the input has no columns to transform");
  return arrow::schema(std::move(fields));
}

Transform::Transform(sql::Engine& engine, const LoadOptions& options, std::shared_ptr<arrow::Schema> view,
                     sources::SourceChain& files, BadRows& bad_rows, ProgressMeter& meter)
    : input_(std::make_shared<Input>(options, std::move(view), files, bad_rows, meter)) {
  // The meter is otherwise asked only when rows are read.
  const ProgressCallback goes_on = [&meter](const Progress& /*query*/) {
    try {
      meter.advance(0, 0);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  try {
    result_ =
        engine.transform(options.transform, input_, options.timezone, options.progress ? goes_on : nullptr, &edges_);
  } catch (const std::exception&) {
    input_->detach();
    input_->rethrow_failure();
    throw;
  }
}

Transform::~Transform() { input_->detach(); }

std::vector<sources::InputColumn> Transform::columns() const {
  std::vector<sources::InputColumn> columns;
  const auto schema = result_->schema();
  for (const auto& field : schema->fields()) columns.push_back({field->name(), field->type()});
  return columns;
}

sources::Task Transform::next() {
  if (ended_) return {};
  input_->check_cancelled();
  std::shared_ptr<arrow::RecordBatch> batch;
  try {
    batch = unwrap(result_->Next(), ErrorKind::Invalid);
  } catch (const std::exception&) {
    input_->rethrow_failure();
    throw;
  }
  input_->rethrow_failure();
  ended_ = batch == nullptr;
  if (ended_ && result_rows_ > 0) return {};
  if (ended_) batch = unwrap(arrow::RecordBatch::MakeEmpty(result_->schema()));
  const std::int64_t first_row = result_rows_ + 1;
  result_rows_ += batch->num_rows();
  return {sources::single_piece([batch, first_row] { return sources::Rows{.batch = batch, .first_line = first_row}; })};
}

std::int64_t Transform::rows_read() const { return input_->rows_read(); }

}  // namespace tarn::api
