// Harvests Hudi tables: the lake's, and those in a folder. It needs no SQL engine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalog/names.h"
#include "tarn/progress.h"

namespace tarn::sql::assets {

// Adds what the table's snapshot tells. If it cannot be read, that is its `problem`.
void read_table(const std::function<std::shared_ptr<table::Table>()>& open, catalog::Facts& facts);

// Of a table or view that exists.
catalog::Facts lake_facts(catalog::Names& names, const table::TableName& name);

// It also counts the reads in the audit log.
catalog::Harvested harvest_lake(catalog::Names& names, const ProgressCallback& progress);

std::vector<catalog::Facts> folder_facts(catalog::Names& names, const std::string& source, const std::string& folder,
                                         const std::function<bool(const std::string&)>& may_read,
                                         const ProgressCallback& progress);

void go_on_harvesting(const ProgressCallback& progress);  // Throws Cancelled.

}  // namespace tarn::sql::assets
