// A folder of files under a table's name. It is stored as a view over read_files.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>

#include "catalog/catalog.h"
#include "tarn/options.h"

namespace tarn::sql {

// Without `columns`, it has those of the files.
std::string file_table_query(duckdb::ClientContext& context, const std::string& format, const std::string& location,
                             const arrow::FieldVector& columns, const std::vector<std::string>& partition_columns,
                             const Properties& options);

bool is_file_table(const catalog::View& view);
std::string file_table_location(const catalog::View& view);

}  // namespace tarn::sql
