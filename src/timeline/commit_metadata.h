// What a commit wrote, as its file on the timeline records it.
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

// In commits, inflight files and restore plans, to tell tarn's own from other engines'.
inline constexpr const char* kWriterKey = "tarn.writer";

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

  // Written, but not read back. Hudi's CDC query needs a log's whole slice, as does version 6.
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
std::string format_commit(const CommitMetadata& commit, bool is_replace, int table_version);
// A commit's file for another version of the table, with the fields that tarn does not read.
std::string convert_commit(const nlohmann::json& record, bool is_replace, int table_version);
nlohmann::json commit_to_json(std::string_view bytes);

}  // namespace tarn::timeline
