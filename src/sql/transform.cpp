// Engine::transform: a query over a stream of Arrow batches.
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <duckdb/function/table/arrow.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/relation.hpp>
#include <duckdb/parser/expression/list.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/query_node/select_node.hpp>

#include "base/error.h"
#include "sources/names.h"
#include "sql/dialect.h"
#include "sql/engine.h"
#include "sql/errors.h"
#include "sql/tokens.h"
#include "sql/trace.h"
#include "sql/zone_name.h"

namespace tarn::sql {
namespace {

// Keeps the reader's own error, which would reach DuckDB as bare text.
class Source : public arrow::RecordBatchReader, public std::enable_shared_from_this<Source> {
 public:
  explicit Source(std::shared_ptr<arrow::RecordBatchReader> rows) : rows_(std::move(rows)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }
  const arrow::Status& status() const { return status_; }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    try {
      if (status_.ok()) status_ = rows_->ReadNext(batch);
    } catch (const Error& error) {
      status_ = to_status(error);
    }
    return status_;
  }

  static void get_schema(ArrowArrayStream* self, ArrowSchema& out) {
    check(arrow::ExportSchema(*reinterpret_cast<Source*>(self)->schema(), &out));
  }

  static duckdb::unique_ptr<duckdb::ArrowArrayStreamWrapper> produce(std::uintptr_t self,
                                                                     duckdb::ArrowStreamParameters& /*wanted*/) {
    auto& input = *reinterpret_cast<Source*>(self);  // NOLINT(performance-no-int-to-ptr): DuckDB's signature.
    if (input.taken_.exchange(true)) {
      throw_to_duckdb(Error(ErrorKind::Invalid,
                            "a transform can read `input` only once; put it in a MATERIALIZED CTE to use it twice"));
    }
    auto stream = duckdb::make_uniq<duckdb::ArrowArrayStreamWrapper>();
    check(arrow::ExportRecordBatchReader(input.shared_from_this(), &stream->arrow_array_stream));
    return stream;
  }

 private:
  std::shared_ptr<arrow::RecordBatchReader> rows_;
  std::atomic<bool> taken_ = false;
  arrow::Status status_;
};

class Output : public arrow::RecordBatchReader {
 public:
  Output(std::shared_ptr<Source> input, std::shared_ptr<arrow::RecordBatchReader> rows)
      : input_(std::move(input)), rows_(std::move(rows)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  arrow::Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const arrow::Status status = rows_->ReadNext(batch);
    return status.ok() || input_->status().ok() ? status : input_->status();
  }

 private:
  std::shared_ptr<Source> input_;
  std::shared_ptr<arrow::RecordBatchReader> rows_;
};

template <class T>
duckdb::Value pointer(T* address) {
  return duckdb::Value::POINTER(reinterpret_cast<std::uintptr_t>(address));
}

using ExpressionPtr = duckdb::unique_ptr<duckdb::ParsedExpression>;

void keep_tests_of(const std::vector<std::string>& columns, ExpressionPtr& test) {
  if (test->GetExpressionType() == duckdb::ExpressionType::CONJUNCTION_AND) {
    for (ExpressionPtr& part : test->Cast<duckdb::ConjunctionExpression>().children) keep_tests_of(columns, part);
    return;
  }
  bool needs_others = false;
  duckdb::ParsedExpressionIterator::VisitExpression<duckdb::ColumnRefExpression>(*test, [&](const auto& column) {
    needs_others = needs_others || !sources::find_name(columns, column.GetColumnName());
  });
  if (needs_others) test = duckdb::make_uniq<duckdb::ConstantExpression>(duckdb::Value::BOOLEAN(true));
}

}  // namespace

std::string Engine::filtered_only_by(const std::string& query, const std::vector<std::string>& columns) {
  return calling_duckdb([&] {
    const auto statements = connect()->connection().ExtractStatements(to_duckdb_dialect(query));
    auto& select = statements.at(0)->Cast<duckdb::SelectStatement>();
    if (select.node->type != duckdb::QueryNodeType::SELECT_NODE) return query;
    ExpressionPtr& test = select.node->Cast<duckdb::SelectNode>().where_clause;
    if (!test) return query;
    keep_tests_of(columns, test);
    return select.ToString();
  });
}

std::shared_ptr<arrow::RecordBatchReader> Engine::transform(const std::string& query,
                                                            std::shared_ptr<arrow::RecordBatchReader> input,
                                                            const std::string& timezone,
                                                            const ProgressCallback& progress,
                                                            std::vector<catalog::Edge>* lineage) {
  const auto source = std::make_shared<Source>(std::move(input));
  const auto session = connect();
  session->run("SET TimeZone = " + quote_string(duckdb_zone(timezone)));
  calling_duckdb([&] {
    duckdb::Connection& connection = session->connection();
    const auto statements = connection.ExtractStatements(to_duckdb_dialect(query));
    if (statements.size() != 1 || statements[0]->type != duckdb::StatementType::SELECT_STATEMENT) {
      fail(ErrorKind::Invalid, "a transform must be one SELECT over the view `input`");
    }
    connection
        .TableFunction("arrow_scan_dumb",
                       {pointer(source.get()), pointer(&Source::produce), pointer(&Source::get_schema)})
        ->CreateView("input", /*replace=*/true, /*temporary=*/true);
  });
  try {
    const Tracing tracing(*session->connection().context);
    const auto rows = to_reader(session->run(query, {}, progress));
    if (lineage != nullptr) *lineage = tracing.last().edges(rows->schema()->field_names());
    return std::make_shared<Output>(source, rows);
  } catch (const Error&) {
    check(source->status(), ErrorKind::Invalid);
    throw;
  }
}

}  // namespace tarn::sql
