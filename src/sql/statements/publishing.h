// Tells a table's metastore of statements that change the table without a commit.
#pragma once

#include <string>
#include <vector>

#include "sql/statements/request.h"

namespace tarn::sql {

// A metastore is another system, which the server would connect to and write.
void authorize_publishing(const Request& request, const Properties& settings);

// Before a table's folder is dropped or moved. That goes ahead whatever the metastore says.
void withdraw(const Request& request, const table::TableName& name, std::vector<std::string>& notices);

}  // namespace tarn::sql
