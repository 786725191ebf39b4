// read_files(path, format): a file, glob or folder as a table, read as a load would read it.
#pragma once

#include <duckdb/function/table_function.hpp>
#include <memory>

#include "sql/lake_context.h"

namespace tarn::sql {

duckdb::TableFunction files_function(std::shared_ptr<LakeContext> lake);

}  // namespace tarn::sql
