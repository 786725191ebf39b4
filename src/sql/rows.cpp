#include "sql/rows.h"

#include <arrow/array/data.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <cstring>
#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/execution/executor.hpp>
#include <duckdb/function/table/arrow/arrow_duck_schema.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/query_result.hpp>
#include <duckdb/main/stream_query_result.hpp>

#include "base/error.h"
#include "base/memory.h"
#include "sql/arrow_import.h"
#include "sql/errors.h"
#include "sql/session.h"
#include "sql/store_cast.h"
#include "sql/value_text.h"

namespace tarn::sql {
namespace {

// Under a null, DuckDB leaves whatever the memory last held, which may be another user's value.
void clear_nulls(arrow::ArrayData& data) {
  for (const auto& child : data.child_data) clear_nulls(*child);
  const int width = data.type->byte_width();
  if (width <= 0 || data.GetNullCount() == 0) return;
  auto* values = const_cast<std::uint8_t*>(data.buffers[1]->data());
  for (std::int64_t row = 0; row < data.length; ++row) {
    if (data.IsNull(row)) std::memset(values + ((data.offset + row) * width), 0, width);
  }
}

std::int64_t text_bytes(duckdb::DataChunk& chunk) {
  std::int64_t bytes = 0;
  for (duckdb::Vector& column : chunk.data) {
    if (column.GetType().InternalType() != duckdb::PhysicalType::VARCHAR) continue;
    duckdb::UnifiedVectorFormat format;
    column.ToUnifiedFormat(chunk.size(), format);
    const auto* texts = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(format);
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      const duckdb::idx_t at = format.sel->get_index(row);
      if (format.validity.RowIsValid(at)) bytes += static_cast<std::int64_t>(texts[at].GetSize());
    }
  }
  return bytes;
}

constexpr std::int64_t kBatchRows = 120 << 10;

// A write makes several copies of the batch in hand.
std::int64_t batch_bytes(std::int64_t limit_bytes) {
  return static_cast<std::int64_t>(std::min<std::size_t>(limit_bytes, MemoryCap::in_force() / 48));
}

// A failing worker stops the others by an interrupt, and Fetch() would report that in place of the failure.
void fill_buffer(duckdb::ClientContext& context, duckdb::StreamQueryResult& stream) {
  using State = duckdb::StreamExecutionResult;
  try {
    while (stream.IsOpen()) {
      const State state = stream.ExecuteTask();
      if (duckdb::StreamQueryResult::IsChunkReady(state)) return;
      if (state == State::BLOCKED) stream.WaitForTask();
    }
  } catch (const duckdb::InterruptException&) {
    if (context.GetExecutor().HasError()) stream.SetError(context.GetExecutor().GetError());
  }
}

class RowsReader : public arrow::RecordBatchReader {
 public:
  explicit RowsReader(std::shared_ptr<Rows> rows) : rows_(std::move(rows)), schema_(rows_->schema()) {}

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      *batch = rows_->next_batch();
      return arrow::Status::OK();
    } catch (const Error& error) {
      return to_status(error);
    }
  }

 private:
  std::shared_ptr<Rows> rows_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

Rows::Rows(std::vector<std::string> notices, std::optional<WriteResult> written)
    : finished_(true), notices_(std::move(notices)), written_(std::move(written)) {}

Rows::Rows(std::string notice, std::int64_t changed_rows)
    : finished_(true), notices_({std::move(notice)}), changed_rows_(changed_rows) {}

Rows::Rows(std::shared_ptr<Session> session, std::unique_ptr<duckdb::QueryResult> result)
    : session_(std::move(session)), result_(std::move(result)) {
  for (std::size_t i = 0; i < result_->names.size(); ++i) {
    columns_.push_back({result_->names[i], result_->types[i].ToString(), column_kind(result_->types[i])});
  }
}

Rows::~Rows() = default;

std::int64_t Rows::changed_rows() const {
  return written_ ? written_->inserted + written_->updated + written_->deleted : changed_rows_.value_or(0);
}

std::vector<std::string> Rows::remarks() const {
  std::vector<std::string> rest = changed_rows_ ? std::vector<std::string>() : notices_;
  // The counts come last, but for a problem of the upkeep.
  if (written_) rest.erase(rest.end() - (written_->upkeep_problem.empty() ? 1 : 2));
  return rest;
}

std::unique_ptr<duckdb::DataChunk> Rows::fetch() {
  if (finished_) return nullptr;
  if (result_->type == duckdb::QueryResultType::STREAM_RESULT && !result_->HasError()) {
    fill_buffer(*session_->connection().context, result_->Cast<duckdb::StreamQueryResult>());
  }
  std::unique_ptr<duckdb::DataChunk> chunk = result_->HasError() ? nullptr : result_->Fetch();
  if (result_->HasError()) throw from_duckdb(result_->GetErrorObject());
  finished_ = !chunk || chunk->size() == 0;
  return finished_ ? nullptr : std::move(chunk);
}

duckdb::Value Rows::first_value() {
  const auto chunk = fetch();
  return chunk ? chunk->GetValue(0, 0) : duckdb::Value();
}

std::vector<duckdb::LogicalType> Rows::types() const { return result_->types; }

bool Rows::next_chunk(duckdb::DataChunk& chunk) {
  const auto next = fetch();
  if (next) chunk.Reference(*next);
  return next != nullptr;
}

void Rows::cast_to(const arrow::FieldVector& fields) {
  duckdb::ClientContext& context = *session_->connection().context;
  cast_ = std::make_unique<duckdb::DataChunk>();
  cast_->Initialize(context, ArrowTypes(context, fields).types());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    refuse_lost_fields(result_->types[i], cast_->data[i].GetType());
    columns_[i].name = fields[i]->name();
  }
  schema_.reset();
}

duckdb::DataChunk& Rows::cast(duckdb::DataChunk& chunk) {
  if (!cast_) return chunk;
  cast_->Reset();
  cast_->SetCardinality(chunk.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    std::string problem;
    if (chunk.data[i].GetType() == cast_->data[i].GetType()) {
      cast_->data[i].Reference(chunk.data[i]);
    } else if (!duckdb::VectorOperations::TryCast(*session_->connection().context, chunk.data[i], cast_->data[i],
                                                  chunk.size(), &problem) ||
               !problem.empty()) {
      fail(ErrorKind::Invalid, "column {}: {}", columns_[i].name, problem);
    }
  }
  return *cast_;
}

TextRows Rows::next_text(TextStyle style, TextStyle nested_style) {
  return calling_duckdb([&] {
    const auto chunk = fetch();
    if (!chunk) return TextRows();
    TextRows rows(chunk->size());
    for (auto& row : rows) row.reserve(chunk->ColumnCount());
    for (auto& column : chunk->data) {
      auto texts = to_text(*session_->connection().context, column, chunk->size(),
                           column.GetType().IsNested() ? nested_style : style);
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(std::move(texts[i]));
    }
    return rows;
  });
}

std::shared_ptr<arrow::Schema> Rows::schema() {
  if (!result_) return arrow::schema(arrow::FieldVector());
  if (schema_) return schema_;
  ArrowSchema exported{};
  calling_duckdb([&] {
    duckdb::ArrowConverter::ToArrowSchema(&exported, cast_ ? cast_->GetTypes() : result_->types, result_->names,
                                          result_->client_properties);
  });
  return schema_ = unwrap(arrow::ImportSchema(&exported));
}

std::shared_ptr<arrow::RecordBatch> Rows::next_batch() {
  if (finished_) return nullptr;
  const auto columns = schema();
  return calling_duckdb([&]() -> std::shared_ptr<arrow::RecordBatch> {
    const auto types = cast_ ? cast_->GetTypes() : result_->types;
    const auto extensions = duckdb::ArrowTypeExtensionData::GetExtensionTypes(*session_->connection().context, types);
    duckdb::ArrowAppender appender(types, STANDARD_VECTOR_SIZE, result_->client_properties, extensions);
    // The count comes from the last batch, whose rows may have been far shorter.
    for (std::int64_t room = batch_bytes(batch_limit_bytes_); appender.RowCount() < batch_rows_ && room > 0;) {
      const auto chunk = fetch();
      if (!chunk) break;
      room -= text_bytes(*chunk);
      appender.Append(cast(*chunk), 0, chunk->size(), chunk->size());
    }
    if (appender.RowCount() == 0) return nullptr;
    ArrowArray exported = appender.Finalize();
    auto batch = unwrap(arrow::ImportRecordBatch(&exported, columns));
    for (const auto& column : batch->column_data()) clear_nulls(*column);
    const std::int64_t bytes_per_row = (arrow::util::TotalBufferSize(*batch) / batch->num_rows()) + 1;
    batch_rows_ = std::clamp<std::int64_t>(batch_bytes(batch_limit_bytes_) / bytes_per_row, 1, kBatchRows);
    return batch;
  });
}

std::shared_ptr<arrow::RecordBatchReader> to_reader(std::shared_ptr<Rows> rows) {
  return std::make_shared<RowsReader>(std::move(rows));
}

}  // namespace tarn::sql
