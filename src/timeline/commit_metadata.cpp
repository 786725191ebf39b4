#include "timeline/commit_metadata.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "format/avro_datum.h"
#include "timeline/file_name.h"
#include "timeline/json_fields.h"
#include "timeline/record_schemas.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::json;
using format::avro::read_container;
using format::avro::write_container;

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

}  // namespace

Json commit_to_json(std::string_view bytes) {
  // Java takes an empty file for a commit of nothing, which would lose its rows without a word.
  if (bytes.empty()) fail(ErrorKind::Corrupt, "it is empty");
  return format::avro::is_container(bytes) ? read_container(bytes) : Json::parse(bytes);
}

CommitMetadata parse_commit(std::string_view bytes) { return commit_from_json(commit_to_json(bytes)); }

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

std::string convert_commit(const Json& record, bool is_replace, int table_version) {
  Json stats = Json::object();
  for (const auto& [partition, some] : member(record, "partitionToWriteStats").items()) {
    for (Json& stat : stats[partition] = some) {
      // Java unboxes these without a check for null.
      for (const char* name : {"totalWriteErrors", "totalLogRecords", "totalUpdatedRecordsCompacted", "totalLogBlocks",
                               "totalCorruptLogBlock", "totalRollbackBlocks", "totalLogFilesCompacted",
                               "totalLogReadTimeMs", "totalLogSizeCompacted", "numUpdates"}) {
        if (member(stat, name).is_null()) stat[name] = 0;
      }
    }
  }
  Json commit = {{"partitionToWriteStats", std::move(stats)},
                 {"compacted", value_of<bool>(record, "compacted")},
                 {"extraMetadata", Json::object()},
                 {"operationType", member(record, "operationType")}};
  for (const auto& [name, value] : member(record, "extraMetadata").items()) {
    if (value.is_string()) commit["extraMetadata"][name] = value;
  }
  if (is_replace) commit["partitionToReplaceFileIds"] = record.value("partitionToReplaceFileIds", Json::object());
  if (table_version < 8) return commit.dump();
  return write_container(is_replace ? replace_commit_schema() : commit_schema(), commit);
}

std::string format_commit(const CommitMetadata& commit, bool is_replace, int table_version) {
  Json stats = Json::object();
  for (const WriteStat& stat : commit.stats) stats[stat.partition].push_back(to_json(stat));
  return convert_commit({{"partitionToWriteStats", std::move(stats)},
                         {"compacted", commit.operation == "COMPACT"},
                         {"extraMetadata", commit.extra},
                         {"operationType", commit.operation},
                         {"partitionToReplaceFileIds", commit.replaced}},
                        is_replace, table_version);
}

}  // namespace tarn::timeline
