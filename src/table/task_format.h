// The values that pass between a write and its tasks, as JSON. Both ends run one version, so it is no stored format.
// It is sent as CBOR, which takes any bytes as text.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "table/task_output.h"
#include "tarn/cluster.h"
#include "tarn/error.h"
#include "timeline/commit_metadata.h"

namespace tarn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteResult, inserted, updated, deleted, superseded, not_found, partitions_replaced,
                                   files_written, bytes_written, instant, retries, already_applied, upkeep_problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ErrorContext, table, file, line, key, instant)

namespace timeline {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, name, instant, size_bytes, rows, may_have_deletes)
void to_json(nlohmann::json& json, const FileSlice& slice);
void from_json(const nlohmann::json& json, FileSlice& slice);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteStat, partition, file_id, name, size_bytes, rows, inserts, updates, deletes,
                                   previous_instant, previous_base, earlier_logs, cdc_log, cdc_log_bytes)

}  // namespace timeline

namespace table {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteTicket, path, instant, token, staging_folder, definition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagedFiles::Data, staged, partition, name, is_rewrite)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagedFiles::Segment, staged, folder, is_durable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StagedFiles, data, segments, notes)

std::string to_message(Json value);
// Throws what the other end put in it, or Unsupported if that runs another version.
Json from_message(const std::string& bytes);
// The work's result, or its error. Where the work is repeatable, a failure of storage is thrown instead.
std::string answer(const std::function<Json()>& work, bool is_repeatable);

// Each task has its "kind" and the table's "path". `take` gets their results in order.
void run_tasks(const Cluster& cluster, std::vector<Json> tasks, const std::function<void(const Json&)>& take);

}  // namespace table
}  // namespace tarn
