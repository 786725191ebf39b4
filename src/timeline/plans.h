// The plans and results of table services, as Hudi's timeline files hold them.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"
#include "timeline/snapshot.h"

namespace tarn::timeline {

// The requested file of an overwrite.
std::string format_replace_request();

std::string format_compaction_plan(const std::vector<FileSlice>& slices);

// Each batch is sorted and written by itself.
std::string format_clustering_plan(const Snapshot& snapshot, const std::vector<std::vector<FileSlice>>& batches,
                                   const std::vector<std::string>& sort_columns);

// Whether the pending instant may have a plan: an overwrite in version 6 looks the same.
bool is_clustering(const Instant& pending);

// The groups in a pending compaction's or clustering's plan. None if it has gone.
std::set<GroupId> planned_groups(storage::Storage& storage, const Snapshot& snapshot, const Instant& pending);

struct Clean {
  std::string policy;
  Instant retained;  // The oldest commit whose snapshot it leaves whole. It has no time if the plan does not say.
  std::string last_commit;
  Listing files;
};
std::string format_clean_plan(const Clean& clean, const std::string& table_path);
Clean parse_clean_plan(std::string_view bytes);
std::string format_clean_result(const Clean& clean, const std::string& time);
// The time of `retained`, from a plan or a result.
std::string parse_clean_floor(std::string_view bytes);

struct Rollback {
  Instant victim;
  std::map<std::string, std::vector<std::string>> files;  // Absolute paths by partition.
};
std::string format_rollback_plan(const Rollback& rollback);
std::string format_rollback_result(const Rollback& rollback, const std::string& time);
std::string parse_rollback_victim(std::string_view plan);

struct Savepoint {
  std::string user;
  std::string comment;
  std::int64_t made_at_ms = 0;
  Listing files;
};
std::string format_savepoint(const Savepoint& savepoint);

struct Restore {
  std::string savepoint;
  std::vector<Instant> victims;  // Newest first.
};
std::string format_restore_plan(const Restore& restore);
Restore parse_restore_plan(std::string_view bytes);
std::string format_restore_result(const Restore& restore, const std::string& time);

}  // namespace tarn::timeline
