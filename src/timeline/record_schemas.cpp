#include "timeline/record_schemas.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "timeline/table_schema.h"

namespace tarn::timeline {
namespace {

using Json = nlohmann::ordered_json;
using Fields = std::vector<Json>;

// Without this, Java reads Utf8 objects into fields that it then casts to String.
Json text() { return {{"type", "string"}, {"avro.java.string", "String"}}; }
Json array(const Json& items) { return {{"type", "array"}, {"items", items}}; }
Json map(const Json& values) { return {{"type", "map"}, {"values", values}, {"avro.java.string", "String"}}; }

Json required(const char* name, const Json& type) { return {{"name", name}, {"type", type}}; }
Json optional(const char* name, const Json& type) {
  return {{"name", name}, {"type", Json::array({"null", type})}, {"default", nullptr}};
}
Json version() { return {{"name", "version"}, {"type", {"int", "null"}}, {"default", 1}}; }

Json record(const char* name, const Fields& fields) {
  return {{"type", "record"}, {"name", name}, {"namespace", "org.apache.hudi.avro.model"}, {"fields", fields}};
}

Json write_stat() {
  Fields fields = {optional("fileId", text()), optional("path", text()), optional("prevCommit", text())};
  for (const char* name : {"numWrites", "numDeletes", "numUpdateWrites", "totalWriteBytes", "totalWriteErrors"}) {
    fields.push_back(optional(name, "long"));
  }
  fields.push_back(optional("partitionPath", text()));
  for (const char* name : {"totalLogRecords", "totalLogFiles", "totalUpdatedRecordsCompacted", "numInserts",
                           "totalLogBlocks", "totalCorruptLogBlock", "totalRollbackBlocks", "fileSizeInBytes"}) {
    fields.push_back(optional(name, "long"));
  }
  fields.insert(fields.end(), {optional("logVersion", "int"), optional("logOffset", "long"),
                               optional("baseFile", text()), optional("logFiles", array(text())),
                               optional("cdcStats", map("long")), optional("prevBaseFile", text())});
  for (const char* name : {"totalLogFilesCompacted", "totalLogReadTimeMs", "totalLogSizeCompacted", "numUpdates"}) {
    fields.push_back(optional(name, "long"));
  }
  return record("HoodieWriteStat", fields);
}

// A schema defines each record once, and names it after that.
Json named(const char* name) { return std::string("org.apache.hudi.avro.model.") + name; }

Json commit(bool is_replace, const Json& stat) {
  Fields fields = {optional("partitionToWriteStats", map(array(stat))), optional("compacted", "boolean"),
                   optional("extraMetadata", map(text())), version(), optional("operationType", text())};
  if (is_replace) fields.push_back(optional("partitionToReplaceFileIds", map(array(text()))));
  return record(is_replace ? "HoodieReplaceCommitMetadata" : "HoodieCommitMetadata", fields);
}

Json instant_info() {
  return record("HoodieInstantInfo", {required("commitTime", text()), required("action", text())});
}

Json clustering_plan() {
  const Json slice =
      record("HoodieSliceInfo",
             {optional("dataFilePath", text()), optional("deltaFilePaths", array(text())), optional("fileId", text()),
              optional("partitionPath", text()), optional("bootstrapFilePath", text()), version()});
  const Json group =
      record("HoodieClusteringGroup", {optional("slices", array(slice)), optional("metrics", map("double")),
                                       required("numOutputFileGroups", Json::array({"int", "null"})), version()});
  const Json strategy = record("HoodieClusteringStrategy", {optional("strategyClassName", text()),
                                                            optional("strategyParams", map(text())), version()});
  return record("HoodieClusteringPlan",
                {optional("inputGroups", array(group)), optional("strategy", strategy),
                 optional("extraMetadata", map(text())), version(), optional("preserveHoodieMetadata", "boolean")});
}

Json rollback_plan() {
  const Json request =
      record("HoodieRollbackRequest",
             {required("partitionPath", text()), optional("fileId", text()), optional("latestBaseInstant", text()),
              required("filesToBeDeleted", array(text())), optional("logBlocksToBeDeleted", map("long"))});
  return record("HoodieRollbackPlan", {optional("instantToRollback", instant_info()),
                                       optional("RollbackRequests", array(request)), version()});
}

Json rollback_result() {
  const Json partition =
      record("HoodieRollbackPartitionMetadata",
             {required("partitionPath", text()), required("successDeleteFiles", array(text())),
              required("failedDeleteFiles", array(text())), optional("rollbackLogFiles", map("long")),
              optional("logFilesFromFailedCommit", map("long"))});
  return record(
      "HoodieRollbackMetadata",
      {required("startRollbackTime", text()), required("timeTakenInMillis", "long"),
       required("totalFilesDeleted", "int"), required("commitsRollback", array(text())),
       required("partitionMetadata", map(partition)), version(), required("instantsRollback", array(instant_info()))});
}

Json compaction_plan() {
  const Json operation = record(
      "HoodieCompactionOperation",
      {optional("baseInstantTime", text()), optional("deltaFilePaths", array(text())), optional("dataFilePath", text()),
       optional("fileId", text()), optional("partitionPath", text()), optional("metrics", map("double"))});
  return record("HoodieCompactionPlan", {optional("operations", array(operation)), version()});
}

Json clean_plan() {
  const Json instant = record("HoodieActionInstant",
                              {required("timestamp", text()), required("action", text()), required("state", text())});
  const Json file =
      record("HoodieCleanFileInfo", {optional("filePath", text()), optional("isBootstrapBaseFile", "boolean")});
  return record("HoodieCleanerPlan",
                {optional("earliestInstantToRetain", instant), required("lastCompletedCommitTimestamp", text()),
                 required("policy", text()), optional("filesToBeDeletedPerPartition", map(array(text()))), version(),
                 optional("filePathsToBeDeletedPerPartition", map(array(file))),
                 optional("partitionsToBeDeleted", array(text()))});
}

Json clean_result() {
  const Json partition =
      record("HoodieCleanPartitionMetadata",
             {required("partitionPath", text()), required("policy", text()),
              required("deletePathPatterns", array(text())), required("successDeleteFiles", array(text())),
              required("failedDeleteFiles", array(text())), optional("isPartitionDeleted", "boolean")});
  return record("HoodieCleanMetadata",
                {required("startCleanTime", text()), required("timeTakenInMillis", "long"),
                 required("totalFilesDeleted", "int"), required("earliestCommitToRetain", text()),
                 required("lastCompletedCommitTimestamp", text()), required("partitionMetadata", map(partition)),
                 version(), optional("bootstrapPartitionMetadata", map(named("HoodieCleanPartitionMetadata")))});
}

Json savepoint() {
  const Json partition = record("HoodieSavepointPartitionMetadata",
                                {required("partitionPath", text()), required("savepointDataFile", array(text()))});
  return record("HoodieSavepointMetadata",
                {required("savepointedBy", text()), required("savepointedAt", "long"), required("comments", text()),
                 required("partitionMetadata", map(partition)), version()});
}

Json restore_result() {
  return record("HoodieRestoreMetadata",
                {required("startRestoreTime", text()), required("timeTakenInMillis", "long"),
                 required("instantsToRollback", array(text())),
                 required("hoodieRestoreMetadata", map(array(Json::array({"null", rollback_result()})))), version(),
                 required("restoreInstantInfo", array(named("HoodieInstantInfo")))});
}

Json archive_entry() {
  Fields fields = {optional("hoodieCommitMetadata", commit(false, write_stat())),
                   optional("hoodieReplaceCommitMetadata", commit(true, named("HoodieWriteStat"))),
                   optional("hoodieCleanMetadata", clean_result()),
                   optional("hoodieRollbackMetadata", rollback_result()), optional("version", "int")};
  for (const char* name : {"commitTime", "actionType", "actionState", "stateTransitionTime"})
    fields.push_back(optional(name, text()));
  // Java asks for these by name. They are always null.
  for (const char* name :
       {"hoodieCompactionMetadata", "hoodieSavePointMetadata", "hoodieCompactionPlan", "hoodieCleanerPlan",
        "hoodieRequestedReplaceMetadata", "HoodieInflightReplaceMetadata", "hoodieIndexCommitMetadata"})
    fields.push_back(optional(name, text()));
  return record("HoodieArchivedMetaEntry", fields);
}

template <auto Make>
const std::string& dumped() {
  static const std::string kSchema = Make().dump();
  return kSchema;
}

Json plain_commit() { return commit(false, write_stat()); }
Json replace_commit() { return commit(true, write_stat()); }

Json replace_request() {
  return record("HoodieRequestedReplaceMetadata",
                {optional("operationType", text()), optional("clusteringPlan", clustering_plan()),
                 optional("extraMetadata", map(text())), version()});
}

Json restore_plan() {
  return record("HoodieRestorePlan", {required("instantsToRollback", array(instant_info())), version(),
                                      optional("savepointToRestoreTimestamp", text()), optional("author", text())});
}

}  // namespace

const std::string& commit_schema() { return dumped<plain_commit>(); }
const std::string& replace_commit_schema() { return dumped<replace_commit>(); }
const std::string& replace_request_schema() { return dumped<replace_request>(); }
const std::string& rollback_plan_schema() { return dumped<rollback_plan>(); }
const std::string& rollback_result_schema() { return dumped<rollback_result>(); }
const std::string& compaction_plan_schema() { return dumped<compaction_plan>(); }
const std::string& clean_plan_schema() { return dumped<clean_plan>(); }
const std::string& clean_result_schema() { return dumped<clean_result>(); }
const std::string& savepoint_schema() { return dumped<savepoint>(); }
const std::string& restore_plan_schema() { return dumped<restore_plan>(); }
const std::string& restore_result_schema() { return dumped<restore_result>(); }
const std::string& metadata_row_schema() {
  static const std::string kSchema = [] {
    Fields fields;
    for (const char* name : kMetaColumns) fields.push_back(optional(name, "string"));
    const Json file = record("HoodieMetadataFileInfo", {required("size", "long"), required("isDeleted", "boolean")});
    fields.insert(fields.end(),
                  {required("key", text()), required("type", "int"), optional("filesystemMetadata", map(file))});
    return record("HoodieMetadataRecord", fields).dump();
  }();
  return kSchema;
}

const std::string& archive_entry_schema() { return dumped<archive_entry>(); }

}  // namespace tarn::timeline
