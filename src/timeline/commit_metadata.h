// The records inside timeline files: what a commit wrote, and the plans that concern a writer.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tarn/options.h"
#include "timeline/timeline.h"

namespace tarn::timeline {

struct WriteStat {
  bool is_log() const { return name.starts_with('.'); }

  std::string partition;
  std::string file_id;
  std::string name;
  std::int64_t size_bytes = 0;
  std::int64_t rows = 0;  // All in the file, copied ones included.
  std::int64_t inserts = 0;
  std::int64_t updates = 0;
  std::int64_t deletes = 0;

  std::string previous_instant;  // Empty for a new file group.

  // Written, but not read back. Hudi's CDC query needs a log's whole slice.
  std::string previous_base;
  std::vector<std::string> earlier_logs;
  std::string cdc_log;
  std::int64_t cdc_log_bytes = 0;
};

struct CommitMetadata {
  std::string operation;
  std::vector<WriteStat> stats;
  std::map<std::string, std::vector<std::string>> replaced;  // File ids by partition.
  Properties extra;                                          // "schema" is the table's, without meta columns.
};

// Takes version 6's JSON and later versions' Avro.
CommitMetadata parse_commit(std::string_view bytes);
CommitMetadata commit_from_json(const nlohmann::json& record);
std::string format_commit(const CommitMetadata& commit, bool is_replace);

// The requested file of an overwrite.
std::string format_replace_request();

// The (partition, file id) pairs that a requested clustering will replace.
std::vector<std::pair<std::string, std::string>> parse_clustering_inputs(std::string_view plan);

// The oldest instant whose snapshot a clean, or its plan, leaves whole. Empty if it does not say.
std::string parse_clean_floor(std::string_view bytes);

struct Rollback {
  Instant victim;
  std::map<std::string, std::vector<std::string>> files;  // Absolute paths by partition.
};
std::string format_rollback_plan(const Rollback& rollback);
std::string format_rollback_result(const Rollback& rollback, const std::string& time);
std::string parse_rollback_victim(std::string_view plan);

}  // namespace tarn::timeline
