// Table functions whose rows come from one Arrow stream, in its order.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tarn::sql {

struct StreamSource {
  std::shared_ptr<arrow::Schema> schema;
  std::function<std::shared_ptr<arrow::RecordBatchReader>()> open;
  std::vector<std::string> columns;  // Those to show. Empty: all.
  bool structs_as_json = false;
};

// Its `bind` is to end in bind_stream().
duckdb::TableFunction stream_function(const std::string& name, duckdb::table_function_bind_t bind);

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(duckdb::ClientContext& context, StreamSource source,
                                                     duckdb::vector<duckdb::LogicalType>& types,
                                                     duckdb::vector<std::string>& names);

}  // namespace tarn::sql
