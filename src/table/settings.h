// What goes into hoodie.properties: for a new table, and when its owner changes a setting.
#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <vector>

#include "table/table.h"

namespace tarn::table {

void refuse_reserved_columns(const arrow::Schema& schema);
void refuse_reserved_database(const std::string& name);
void refuse_live_writers(Env& env, const timeline::Snapshot& snapshot);

Properties new_table_properties(const TableName& name, const arrow::Schema& schema, const TableOptions& options);

struct SettingsChange {
  Properties properties;
  std::vector<std::string> notices;
  std::vector<std::string> obsolete_paths;  // To remove once the properties are stored.
};

// Throws for a change that would leave stored rows wrong, and for consent to a table that tarn cannot write.
SettingsChange plan_settings_change(Env& env, const timeline::Snapshot& snapshot, const Properties& changes);

// Whether rows that were made ready for one can be written under the other.
bool has_same_layout(const timeline::TableConfig& a, const timeline::TableConfig& b);

// Throws for a setting that the table's files or its other writers rely on. Without tarn.writers, it is handed back.
void remove_settings(const std::vector<std::string>& names, Properties& properties);

// The settings that a new table would need in order to be like this one, beside its key, ordering and type.
Properties chosen_settings(const timeline::TableConfig& config);

// A sentence for each of these settings that is stored for other engines, but has no effect on tarn.
std::vector<std::string> ignored_settings(const Properties& settings);

}  // namespace tarn::table
