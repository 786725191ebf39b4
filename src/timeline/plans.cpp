#include "timeline/plans.h"

#include "base/error.h"
#include "base/text.h"
#include "format/avro_datum.h"
#include "timeline/json_fields.h"
#include "timeline/record_schemas.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;
using format::avro::read_container;
using format::avro::write_container;
using storage::join_path;

Json to_json(const Instant& instant) { return {{"commitTime", instant.time}, {"action", instant.action}}; }

Json to_json(const std::vector<Instant>& instants) {
  Json list = Json::array();
  for (const Instant& instant : instants) list.push_back(to_json(instant));
  return list;
}

Json metrics(const std::vector<FileSlice>& slices) {
  constexpr double kMegabyte = 1 << 20;
  double logs = 0;
  double log_bytes = 0;
  double bytes = 0;
  for (const FileSlice& slice : slices) {
    logs += static_cast<double>(slice.logs.size());
    log_bytes += static_cast<double>(slice.log_bytes());
    bytes += static_cast<double>(slice.base_bytes() + slice.log_bytes());
  }
  return {{"TOTAL_LOG_FILES", logs},
          {"TOTAL_LOG_FILES_SIZE", log_bytes},
          {"TOTAL_IO_READ_MB", bytes / kMegabyte},
          {"TOTAL_IO_WRITE_MB", (bytes - log_bytes) / kMegabyte},
          {"TOTAL_IO_MB", (2 * bytes - log_bytes) / kMegabyte}};
}

Json rollback_result(const Rollback& rollback, const std::string& time) {
  Json partitions = Json::object();
  std::size_t count = 0;
  for (const auto& [partition, files] : rollback.files) {
    partitions[partition] = {{"partitionPath", partition},
                             {"successDeleteFiles", files},
                             {"rollbackLogFiles", Json::object()},
                             {"logFilesFromFailedCommit", Json::object()}};
    count += files.size();
  }
  return {{"startRollbackTime", time},
          {"timeTakenInMillis", 0},
          {"totalFilesDeleted", count},
          {"commitsRollback", Json::array({rollback.victim.time})},
          {"partitionMetadata", partitions},
          {"version", 1},
          {"instantsRollback", Json::array({to_json(rollback.victim)})}};
}

}  // namespace

std::string format_replace_request() { return write_container(replace_request_schema(), {{"version", 1}}); }

std::string format_compaction_plan(const std::vector<FileSlice>& slices) {
  Json operations = Json::array();
  for (const FileSlice& slice : slices) {
    Json operation = {{"baseInstantTime", slice.instant()},
                      {"deltaFilePaths", Json::array()},
                      {"fileId", slice.file_id},
                      {"partitionPath", slice.partition},
                      {"metrics", metrics({slice})}};
    if (slice.base) operation["dataFilePath"] = slice.base->name;
    for (const DataFile& log : slice.logs) operation["deltaFilePaths"].push_back(log.name);
    operations.push_back(std::move(operation));
  }
  return write_container(compaction_plan_schema(), {{"operations", operations}, {"version", 2}});
}

std::string format_clustering_plan(const Snapshot& snapshot, const std::vector<std::vector<FileSlice>>& batches,
                                   const std::vector<std::string>& sort_columns) {
  Json groups = Json::array();
  for (const std::vector<FileSlice>& slices : batches) {
    Json inputs = Json::array();
    for (const FileSlice& slice : slices) {
      Json logs = Json::array();
      for (const DataFile& log : slice.logs) logs.push_back(snapshot.file_path(slice.partition, log));
      inputs.push_back({{"dataFilePath", slice.base ? snapshot.file_path(slice.partition, *slice.base) : ""},
                        {"deltaFilePaths", logs},
                        {"fileId", slice.file_id},
                        {"partitionPath", slice.partition},
                        {"bootstrapFilePath", ""},
                        {"version", 1}});
    }
    groups.push_back({{"slices", inputs}, {"metrics", metrics(slices)}, {"numOutputFileGroups", 1}, {"version", 1}});
  }
  Json strategy = {
      {"strategyClassName", "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy"},
      {"strategyParams", Json::object()},
      {"version", 1}};
  if (!sort_columns.empty())
    strategy["strategyParams"]["hoodie.clustering.plan.strategy.sort.columns"] = join(sort_columns, ",");
  const Json plan = {{"inputGroups", groups},
                     {"strategy", strategy},
                     {"extraMetadata", Json::object()},
                     {"version", 1},
                     {"preserveHoodieMetadata", true}};
  return write_container(replace_request_schema(), {{"operationType", "CLUSTER"},
                                                    {"clusteringPlan", plan},
                                                    {"extraMetadata", Properties{{kWriterKey, TARN_VERSION}}},
                                                    {"version", 1}});
}

bool is_clustering(const Instant& pending) {
  return !pending.is_completed() && (pending.action == "clustering" || pending.action == "replacecommit");
}

std::set<GroupId> planned_groups(storage::Storage& storage, const Snapshot& snapshot, const Instant& pending) {
  const std::string path = snapshot.instant_path(pending, State::Requested);
  const std::string bytes = storage.read_if_present(path).value_or("");
  if (bytes.empty()) return {};
  return reading(path, [&] {
    std::set<GroupId> groups;
    const auto add = [&](const Json& slices) {
      for (const Json& slice : slices)
        groups.emplace(value_of<std::string>(slice, "partitionPath"), value_of<std::string>(slice, "fileId"));
    };
    const Json record = read_container(bytes);
    add(member(record, "operations"));
    for (const Json& group : member(member(record, "clusteringPlan"), "inputGroups")) add(member(group, "slices"));
    return groups;
  });
}

std::string format_clean_plan(const Clean& clean, const std::string& table_path) {
  Json plan = {{"lastCompletedCommitTimestamp", clean.last_commit},
               {"policy", clean.policy},
               {"filesToBeDeletedPerPartition", Json::object()},
               {"version", 2},
               {"partitionsToBeDeleted", Json::array()}};
  if (!clean.retained.time.empty()) {
    plan["earliestInstantToRetain"] = {
        {"timestamp", clean.retained.time}, {"action", clean.retained.action}, {"state", "COMPLETED"}};
  }
  for (const auto& [partition, names] : clean.files) {
    for (const std::string& name : names) {
      plan["filePathsToBeDeletedPerPartition"][partition].push_back(
          {{"filePath", join_path(join_path(table_path, partition), name)}, {"isBootstrapBaseFile", false}});
    }
  }
  return write_container(clean_plan_schema(), plan);
}

Clean parse_clean_plan(std::string_view bytes) {
  if (bytes.empty()) return {};
  const Json plan = read_container(bytes);
  Clean clean{value_of<std::string>(plan, "policy"),
              {parse_clean_floor(bytes)},
              value_of<std::string>(plan, "lastCompletedCommitTimestamp")};
  // Only the names count, since the table may have been copied.
  for (const auto& [partition, files] : member(plan, "filePathsToBeDeletedPerPartition").items()) {
    for (const Json& file : files)
      clean.files[partition].push_back(storage::file_name(value_of<std::string>(file, "filePath")));
  }
  return clean;
}

std::string format_clean_result(const Clean& clean, const std::string& time) {
  Json partitions = Json::object();
  std::size_t count = 0;
  for (const auto& [partition, names] : clean.files) {
    partitions[partition] = {{"partitionPath", partition},
                             {"policy", clean.policy},
                             {"deletePathPatterns", names},
                             {"successDeleteFiles", names},
                             {"isPartitionDeleted", false}};
    count += names.size();
  }
  return write_container(clean_result_schema(), {{"startCleanTime", time},
                                                 {"timeTakenInMillis", 0},
                                                 {"totalFilesDeleted", count},
                                                 {"earliestCommitToRetain", clean.retained.time},
                                                 {"lastCompletedCommitTimestamp", clean.last_commit},
                                                 {"partitionMetadata", partitions},
                                                 {"version", 2},
                                                 {"bootstrapPartitionMetadata", Json::object()}});
}

std::string parse_clean_floor(std::string_view bytes) {
  if (bytes.empty()) return "";
  const Json record = read_container(bytes);
  return std::max(value_of<std::string>(record, "earliestCommitToRetain"),
                  value_of<std::string>(member(record, "earliestInstantToRetain"), "timestamp"));
}

std::string format_rollback_plan(const Rollback& rollback) {
  Json requests = Json::array();
  for (const auto& [partition, files] : rollback.files) {
    requests.push_back({{"partitionPath", partition},
                        {"fileId", ""},
                        {"latestBaseInstant", ""},
                        {"filesToBeDeleted", files},
                        {"logBlocksToBeDeleted", Json::object()}});
  }
  return write_container(
      rollback_plan_schema(),
      {{"instantToRollback", to_json(rollback.victim)}, {"RollbackRequests", requests}, {"version", 1}});
}

std::string format_rollback_result(const Rollback& rollback, const std::string& time) {
  return write_container(rollback_result_schema(), rollback_result(rollback, time));
}

std::string parse_rollback_victim(std::string_view plan) {
  return value_of<std::string>(member(read_container(plan), "instantToRollback"), "commitTime");
}

std::string format_savepoint(const Savepoint& savepoint) {
  Json partitions = Json::object();
  for (const auto& [partition, names] : savepoint.files)
    partitions[partition] = {{"partitionPath", partition}, {"savepointDataFile", names}};
  return write_container(savepoint_schema(), {{"savepointedBy", savepoint.user},
                                              {"savepointedAt", savepoint.made_at_ms},
                                              {"comments", savepoint.comment},
                                              {"partitionMetadata", partitions},
                                              {"version", 1}});
}

std::string format_restore_plan(const Restore& restore) {
  return write_container(restore_plan_schema(), {{"instantsToRollback", to_json(restore.victims)},
                                                 {"version", 2},
                                                 {"author", kWriterKey},
                                                 {"savepointToRestoreTimestamp", restore.savepoint}});
}

Restore parse_restore_plan(std::string_view bytes) {
  const Json plan = read_container(bytes);
  Restore restore{value_of<std::string>(plan, "savepointToRestoreTimestamp")};
  for (const Json& victim : member(plan, "instantsToRollback"))
    restore.victims.push_back({.time = victim.at("commitTime"), .action = victim.at("action")});
  return restore;
}

std::string format_restore_result(const Restore& restore, const std::string& time) {
  Json times = Json::array();
  Json rollbacks = Json::object();
  for (const Instant& victim : restore.victims) {
    times.push_back(victim.time);
    rollbacks[victim.time] = Json::array({rollback_result({victim}, time)});
  }
  return write_container(restore_result_schema(), {{"startRestoreTime", time},
                                                   {"timeTakenInMillis", 0},
                                                   {"instantsToRollback", times},
                                                   {"hoodieRestoreMetadata", rollbacks},
                                                   {"version", 1},
                                                   {"restoreInstantInfo", to_json(restore.victims)}});
}

}  // namespace tarn::timeline
