#include "timeline/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "format/avro_datum.h"
#include "timeline/file_name.h"
#include "timeline/record_schemas.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;
using format::avro::read_container;
using format::avro::write_container;

// Null if absent.
const Json& member(const Json& object, const char* name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

template <class T>
T value_of(const Json& object, const char* name) {
  const Json& value = member(object, name);
  return value.is_null() ? T{} : value.get<T>();
}

Json to_json(const WriteStat& stat) {
  Json json = {{"fileId", stat.file_id},
               {"path", storage::join_path(stat.partition, stat.name)},
               {"partitionPath", stat.partition},
               {"prevCommit", stat.previous_instant.empty() ? "null" : stat.previous_instant},
               {"numWrites", stat.rows},
               {"numInserts", stat.inserts},
               {"numUpdateWrites", stat.updates},
               {"numDeletes", stat.deletes},
               {"totalWriteBytes", stat.size_bytes},
               {"fileSizeInBytes", stat.size_bytes}};
  // Java unboxes these without a check for null.
  for (const char* name :
       {"totalWriteErrors", "totalLogRecords", "totalUpdatedRecordsCompacted", "totalLogBlocks", "totalCorruptLogBlock",
        "totalRollbackBlocks", "totalLogFilesCompacted", "totalLogReadTimeMs", "totalLogSizeCompacted", "numUpdates"}) {
    json[name] = 0;
  }
  if (const auto name = parse_file_name(stat.name); name && name->is_log) {
    json.update({{"logVersion", name->log_version}, {"logOffset", 0}, {"baseFile", stat.previous_base}});
    json["logFiles"] = stat.earlier_logs;
    json["logFiles"].push_back(stat.name);
  } else if (!stat.previous_base.empty()) {
    json["prevBaseFile"] = stat.previous_base;
  }
  if (!stat.cdc_log.empty()) json["cdcStats"][storage::join_path(stat.partition, stat.cdc_log)] = stat.cdc_log_bytes;
  return json;
}

Json to_json(const Instant& instant) { return {{"commitTime", instant.time}, {"action", instant.action}}; }

}  // namespace

CommitMetadata parse_commit(std::string_view bytes) {
  // Java takes an empty file for a commit of nothing, which would lose its rows without a word.
  if (bytes.empty()) fail(ErrorKind::Corrupt, "it is empty");
  return commit_from_json(format::avro::is_container(bytes) ? read_container(bytes) : Json::parse(bytes));
}

CommitMetadata commit_from_json(const Json& record) {
  CommitMetadata commit{.operation = value_of<std::string>(record, "operationType")};
  for (const auto& [partition, stats] : member(record, "partitionToWriteStats").items()) {
    for (const Json& stat : stats) {
      const auto path = value_of<std::string>(stat, "path");
      if (path.empty()) continue;
      const auto count = [&](const char* name) { return value_of<std::int64_t>(stat, name); };
      const auto previous = value_of<std::string>(stat, "prevCommit");
      commit.stats.push_back({partition, value_of<std::string>(stat, "fileId"), storage::file_name(path),
                              count("fileSizeInBytes"), count("numWrites"), count("numInserts"),
                              count("numUpdateWrites"), count("numDeletes"), previous == "null" ? "" : previous});
    }
  }
  for (const auto& [partition, ids] : member(record, "partitionToReplaceFileIds").items()) {
    commit.replaced[partition] = ids;
  }
  for (const auto& [name, value] : member(record, "extraMetadata").items()) {
    if (value.is_string()) commit.extra[name] = value;
  }
  return commit;
}

std::string format_commit(const CommitMetadata& commit, bool is_replace) {
  Json stats = Json::object();
  for (const WriteStat& stat : commit.stats) stats[stat.partition].push_back(to_json(stat));
  return write_container(is_replace ? replace_commit_schema() : commit_schema(),
                         {{"partitionToWriteStats", stats},
                          {"compacted", false},
                          {"extraMetadata", commit.extra},
                          {"operationType", commit.operation},
                          {"partitionToReplaceFileIds", commit.replaced}});
}

std::string format_replace_request() { return write_container(replace_request_schema(), {{"version", 1}}); }

std::vector<std::pair<std::string, std::string>> parse_clustering_inputs(std::string_view plan) {
  std::vector<std::pair<std::string, std::string>> inputs;
  if (plan.empty()) return inputs;
  const Json record = read_container(plan);
  for (const Json& group : member(member(record, "clusteringPlan"), "inputGroups")) {
    for (const Json& slice : member(group, "slices")) {
      inputs.emplace_back(value_of<std::string>(slice, "partitionPath"), value_of<std::string>(slice, "fileId"));
    }
  }
  return inputs;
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
  Json partitions = Json::object();
  std::size_t count = 0;
  for (const auto& [partition, files] : rollback.files) {
    partitions[partition] = {{"partitionPath", partition},
                             {"successDeleteFiles", files},
                             {"failedDeleteFiles", Json::array()},
                             {"rollbackLogFiles", Json::object()},
                             {"logFilesFromFailedCommit", Json::object()}};
    count += files.size();
  }
  return write_container(rollback_result_schema(), {{"startRollbackTime", time},
                                                    {"timeTakenInMillis", 0},
                                                    {"totalFilesDeleted", count},
                                                    {"commitsRollback", Json::array({rollback.victim.time})},
                                                    {"partitionMetadata", partitions},
                                                    {"version", 1},
                                                    {"instantsRollback", Json::array({to_json(rollback.victim)})}});
}

std::string parse_rollback_victim(std::string_view plan) {
  return value_of<std::string>(member(read_container(plan), "instantToRollback"), "commitTime");
}

}  // namespace tarn::timeline
