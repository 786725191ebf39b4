// What the schemas in JSON events say about their columns.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "connectors/cells.h"

namespace tarn::connectors {

using ColumnsByName = std::map<std::string, SourceColumn, std::less<>>;

// From Kafka Connect's schema of a Debezium envelope or of a plain row.
ColumnsByName connect_columns(std::string_view schema);

// From Canal's `mysqlType`.
ColumnsByName canal_columns(std::string_view types);

}  // namespace tarn::connectors
