// What Hudi's own sync would put in a metastore for a table.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "metastore/client.h"
#include "timeline/snapshot.h"

namespace tarn::metastore {

inline constexpr const char* kReadOptimizedKey = "hoodie.query.as.ro.table";
inline constexpr const char* kProviderKey = "spark.sql.sources.provider";
inline constexpr const char* kSchemaPrefix = "spark.sql.sources.schema.";

// One for a copy-on-write table. A merge-on-read one has _ro and _rt too.
std::vector<Table> entries_of(const timeline::Snapshot& snapshot);

// Of the partitions that have files, by path.
std::map<std::string, std::vector<std::string>> partition_values(const timeline::Snapshot& snapshot);

// As Hadoop spells it.
std::string location_of(const std::string& path);

}  // namespace tarn::metastore
