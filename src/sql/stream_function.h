// Table functions whose rows come from one Arrow stream, in its order.
#pragma once

#include <arrow/type_fwd.h>

#include <duckdb.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tarn::sql {

class RowRules;

struct StreamSource {
  std::shared_ptr<arrow::Schema> schema;
  std::function<std::shared_ptr<arrow::RecordBatchReader>()> open;
  std::vector<std::string> columns;  // Those to show. Empty: all.
  bool structs_as_json = false;
  std::shared_ptr<const RowRules> change_rules;  // For a change feed that the user may see only part of.
};

// Its `bind` is to end in bind_stream().
duckdb::TableFunction stream_function(const std::string& name, duckdb::table_function_bind_t bind);

duckdb::unique_ptr<duckdb::FunctionData> bind_stream(duckdb::ClientContext& context, StreamSource source,
                                                     duckdb::vector<duckdb::LogicalType>& types,
                                                     duckdb::vector<std::string>& names);

}  // namespace tarn::sql
