// What tarn stores in hoodie.properties so that it and Hudi's own writers can take turns or write at once. Spark takes
// its settings from that file, and refuses a job that contradicts them. docs/estate.md describes each.
#pragma once

#include <string>

#include "table/settings.h"

namespace tarn::table {

inline constexpr const char* kAutoUpgrade = "hoodie.write.auto.upgrade";
inline constexpr const char* kConcurrencyMode = "hoodie.write.concurrency.mode";

// Whether the settings would make a read-only table writable.
bool gives_consent(const Properties& settings);

// Whether Hudi's writers check for no conflicts at all.
bool is_non_blocking(const timeline::TableConfig& config);

// Whether it lists, or is building, a part of the metadata table that tarn does not maintain.
bool lists_indexes(const timeline::TableConfig& config);

// What every stock writer of a shared table must run with.
Properties shared_settings(const timeline::TableConfig& config);

// Adds what follows from the owner's choices, which are `given`.
void complete_settings(const Properties& given, Properties& properties);
// The same for a table that exists, with what must be dropped from it.
void complete_change(Env& env, const timeline::Snapshot& snapshot, const Properties& given, SettingsChange& change);

// Takes out all that those two put in.
void hand_back(Properties& properties);

}  // namespace tarn::table
