// Whether tarn may write a table, and can do so correctly.
#pragma once

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

inline constexpr std::int64_t kDefaultMaxFileBytes = 120 << 20;
inline constexpr std::int64_t kLeastMaxFileBytes = 16 << 10;

// Throws Denied without the owner's consent, and Unsupported for a feature that tarn would break.
void check_writable(const timeline::Snapshot& snapshot);

// The part of that check which needs only the properties, for the commit step to repeat.
void check_writable(const timeline::TableConfig& config, const std::string& table_path);

// Whether new keys must be `field:value`. Where the properties leave that open, stored keys decide.
bool learn_key_spelling(Env& env, const timeline::Snapshot& snapshot);

// Throws unless a sample of the stored rows has the keys, partitions and buckets that tarn would give them.
void check_stored_keys(Env& env, const timeline::Snapshot& snapshot);

}  // namespace tarn::table
