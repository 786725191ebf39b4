// Keeps a table's entries current in the metastore that its properties name. Where they name none, these do nothing.
#pragma once

#include <string>
#include <vector>

#include "table/table.h"

namespace tarn::metastore {

// Asks the table alone, which remembers what was last published.
bool is_published(table::Table& table);

// Returns whether the metastore was behind. With `checks`, it is compared whatever the table remembers.
bool publish(table::Table& table, bool checks = false);
// After a change that stands whatever the metastore says.
void publish_or_tell(table::Table& table, std::vector<std::string>& notices);

// Removes the entries that point to the table.
void withdraw(table::Table& table);

}  // namespace tarn::metastore
