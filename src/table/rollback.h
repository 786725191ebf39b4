// Undoing a write that will never commit, and clearing away what finished writes leave behind.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/env.h"
#include "timeline/snapshot.h"

namespace tarn::table {

using timeline::kWriterKey;

// In the staging folder, until the write is fenced.
inline constexpr const char* kOpenFile = "open";

// Where a write's files lie until they are complete, and where its markers lie.
std::string staging_folder(const std::string& table_path, const std::string& instant);
std::string marker_folder(const std::string& table_path, const std::string& instant);
std::string schema_history_path(const std::string& table_path, const std::string& instant, int table_version);
// Removes that file, whichever engine named it.
void remove_schema_history(storage::Storage& storage, const std::string& table_path, const std::string& instant);

// Makes the marker, and returns its folder.
std::string mark_file(storage::Storage& storage, const timeline::Snapshot& snapshot, const std::string& instant,
                      const std::string& partition, const std::string& name, bool is_rewrite);
// Absolute paths by partition.
timeline::Listing marked_files(storage::Storage& storage, const std::string& table_path, const std::string& instant);

bool is_own_write(storage::Storage& storage, const std::string& timeline_path, const timeline::Instant& instant);

// The pending rollback of `victim`, if there is one.
std::optional<std::string> find_rollback(storage::Storage& storage, const std::string& timeline_path,
                                         const timeline::Timeline& timeline, const std::string& victim);

// Returns false, and changes nothing, if the instant has committed. Resumes a rollback that was begun before.
bool roll_back(const std::shared_ptr<Env>& env, const std::string& table_path, const std::string& instant);

// Removes the markers, heartbeat and staging folder of an instant that is completed or rolled back.
void remove_leftovers(storage::Storage& storage, const std::string& table_path, const std::string& instant);

// Rolls back tarn's dead writers. Another engine's are left to it, as Flink may yet commit them.
void recover(const std::shared_ptr<Env>& env, const timeline::Snapshot& snapshot, const std::string& own_instant = "");

}  // namespace tarn::table
