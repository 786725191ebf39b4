// The answer of one statement, as it streams. For one thread at a time.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tarn/connection.h"

namespace duckdb {
class DataChunk;
struct LogicalType;
class QueryResult;
class Value;
}  // namespace duckdb

namespace tarn::sql {

class Session;

class Rows {
 public:
  // A statement that gives no rows.
  explicit Rows(std::vector<std::string> notices, std::optional<WriteResult> written = {});
  // The same for a change to a temporary or attached table, or a file.
  Rows(std::string notice, std::int64_t changed_rows);
  Rows(std::shared_ptr<Session> session, std::unique_ptr<duckdb::QueryResult> result);
  ~Rows();
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  const std::vector<ResultColumn>& columns() const { return columns_; }
  const std::vector<std::string>& notices() const { return notices_; }
  const std::optional<WriteResult>& written() const { return written_; }
  // The notices, but for the one that gives the counts.
  std::vector<std::string> remarks() const;
  std::int64_t changed_rows() const;
  bool is_silent() const { return columns_.empty() && notices_.empty(); }

  // Before the first batch: batches are to have SQL's types for these fields, one for each column.
  void cast_to(const arrow::FieldVector& fields);
  duckdb::Value first_value();
  std::vector<duckdb::LogicalType> types() const;
  bool next_chunk(duckdb::DataChunk& chunk);  // False at the end.

  TextRows next_text(TextStyle style) { return next_text(style, style); }
  TextRows next_text(TextStyle style, TextStyle nested_style);

  void limit_batches(std::int64_t size_bytes) { batch_limit_bytes_ = size_bytes; }  // Roughly.
  std::shared_ptr<arrow::Schema> schema();
  std::shared_ptr<arrow::RecordBatch> next_batch();  // Null at the end.

 private:
  std::unique_ptr<duckdb::DataChunk> fetch();
  duckdb::DataChunk& cast(duckdb::DataChunk& chunk);

  std::shared_ptr<Session> session_;
  std::unique_ptr<duckdb::QueryResult> result_;
  bool finished_ = false;
  std::vector<ResultColumn> columns_;
  std::vector<std::string> notices_;
  std::optional<WriteResult> written_;
  std::optional<std::int64_t> changed_rows_;
  std::unique_ptr<duckdb::DataChunk> cast_;
  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t batch_limit_bytes_ = 24 << 20;
  std::size_t batch_rows_ = 2048;  // Until the first batch shows how wide the rows are.
};

std::shared_ptr<arrow::RecordBatchReader> to_reader(std::shared_ptr<Rows> rows);

}  // namespace tarn::sql
