// The columns and types that a load's files have between them, and the table to make for those.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <vector>

#include "sources/source.h"
#include "tarn/options.h"

namespace tarn::sources {

struct InputColumn {
  std::string name;       // As the first file that has it spells it.
  TypePtr type;           // Holds the values of all files; the null type if there are none.
  bool inferred = false;  // From text alone.
  std::string odd_value;  // See Evidence::odd_value().
  bool is_whole = false;
  bool has_decimal_commas = false;
};

// Reads text files whole. For `local_dates`, see Evidence::type().
std::vector<InputColumn> input_columns(const Sources& sources, Executor& cpu, ProgressMeter& meter, bool local_dates);

// Respells the columns that `options` names as the schema does, and adds a notice for each surprise.
std::shared_ptr<arrow::Schema> new_table_schema(const std::vector<InputColumn>& columns, TableOptions& options,
                                                std::vector<std::string>& notices);

}  // namespace tarn::sources
