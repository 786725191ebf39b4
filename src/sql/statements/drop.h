// What TRUNCATE and ALTER TABLE ... DROP PARTITION share.
#pragma once

#include <vector>

#include "sql/statements/request.h"

namespace tarn::sql {

// With no specs, the whole table.
Reply empty_partitions(const Request& request, const table::TableName& name, const std::vector<PartitionSpec>& specs);

}  // namespace tarn::sql
