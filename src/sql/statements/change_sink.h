// Takes the rows of a change query to a transaction.
#pragma once

#include "sql/statements/change_query.h"
#include "sql/statements/table_write.h"

namespace tarn::sql {

Filled fill_by_changes(const Request& request, ChangeQuery plan, const WriteTarget& target);

}  // namespace tarn::sql
