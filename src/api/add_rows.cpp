#include "api/add_rows.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "base/error.h"
#include "sources/conform.h"

namespace tarn::api {
namespace {

// RecordBatch::MakeEmpty gives the wrong type to a dictionary that is ordered, or has unsigned indices.
std::shared_ptr<arrow::RecordBatch> without_rows(const std::shared_ptr<arrow::Schema>& schema) {
  arrow::ArrayVector columns;
  for (const auto& field : schema->fields()) columns.push_back(unwrap(arrow::MakeArrayOfNull(field->type(), 0)));
  return arrow::RecordBatch::Make(schema, 0, std::move(columns));
}

}  // namespace

void conform_rows(arrow::RecordBatchReader& reader, const arrow::Schema& columns, const timeline::TableConfig& config,
                  Operation operation, const TakeRows& take) {
  std::int64_t rows_before = 0;
  auto batch = without_rows(reader.schema());
  for (; batch; batch = unwrap(reader.Next(), ErrorKind::Invalid)) {
    check(batch->ValidateFull(), ErrorKind::Invalid);
    // Where a null leaves a value alone, an upsert may leave columns out, as an insert may.
    const bool is_partial = operation == Operation::Upsert && config.merge.partial != timeline::PartialMode::Never;
    const auto conformed = sources::conform(*batch, columns, {.operation = is_partial ? Operation::Insert : operation});
    std::vector<table::BadRow> bad;
    if (conformed.bad.empty()) {
      bad = take(conformed.rows);
    } else {
      bad.push_back({conformed.bad[0].row, conformed.bad[0].column, "", conformed.bad[0].reason});
    }
    if (!bad.empty()) {
      const std::int64_t row = rows_before + bad[0].row + 1;
      throw Error(ErrorKind::Invalid,
                  fmt::format("row {}, column {}{}: {}", row, bad[0].column,
                              bad[0].key.empty() ? "" : ", key " + bad[0].key, bad[0].reason),
                  {.line = row, .key = bad[0].key});
    }
    rows_before += batch->num_rows();
  }
}

void add_rows(table::Transaction& transaction, Operation operation, arrow::RecordBatchReader& reader,
              std::uint64_t& sequence) {
  conform_rows(reader, *transaction.schema(), transaction.config(), operation,
               [&](const auto& rows) { return transaction.add({operation, rows, sequence++}); });
}

}  // namespace tarn::api
