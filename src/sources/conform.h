// Fits rows to a table: columns by name, values without loss.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sources/convert.h"
#include "tarn/options.h"

namespace tarn::sources {

struct ConformOptions {
  Operation operation = Operation::Upsert;
  ConvertRules rules;
  std::function<Notation(const std::string& column)> notation;  // Takes the place of the one in `rules`.
  std::vector<std::string> key;                                 // Columns that every operation needs.
  bool null_leaves_alone = false;                               // So an Upsert may leave columns out.
};

struct BadValue {
  std::int64_t row = 0;
  std::string column;
  std::string reason;
};

struct Conformed {
  std::shared_ptr<arrow::RecordBatch> rows;  // Bad rows are still in it.
  std::vector<BadValue> bad;                 // The first of each bad row, in row order.
};

// Gives the table's columns in the table's types. Throws only for what is wrong with a whole column: one that the table
// lacks, unless this is a Delete, or one that an Upsert leaves out.
Conformed conform(const arrow::RecordBatch& rows, const arrow::Schema& table, const ConformOptions& options);

// The first column of `rows` that conform() would refuse as unknown, or -1.
int unknown_column(const arrow::RecordBatch& rows, const arrow::Schema& table);

}  // namespace tarn::sources
