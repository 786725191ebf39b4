// What Lake::ingest takes and gives. docs/ingestion.md describes each option.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tarn/options.h"

namespace tarn {

struct IngestCommit {
  std::string table;
  std::int64_t events = 0;
  std::int64_t dead_letters = 0;
  WriteResult write;
  std::optional<std::int64_t> lag_ms;  // From the source's commit of its oldest event, where that is known.
  std::optional<std::int64_t> behind;  // What the source held beyond it: Kafka's messages, or bytes of a log.
};

struct IngestOptions {
  std::string from;          // A kafka://, postgresql:// or mysql:// URL, or a file or folder.
  std::string source_table;  // With a `*` or a comma, the job's target is a database.
  std::string input_format;  // debezium-json, canal-json or json; for files, those of a load too. Empty: detected.
  std::string start;         // For a job that has no position yet: earliest, latest, offsets or hudi-checkpoint.
  std::string job = "ingest";
  bool once = false;  // Catches up and returns.
  bool allow_truncate = false;
  std::string dead_letters;  // A table for unreadable events. Empty: the first one stops the job.
  std::int64_t interval_ms = 200;

  std::string slot;  // PostgreSQL's slot and publication. Empty: named after the target.
  std::string password_file;
  Properties kafka;  // librdkafka's settings.

  // As in LoadOptions.
  std::vector<std::string> key;
  std::vector<std::string> order_by;
  std::vector<std::string> partition_by;
  std::optional<TableType> type;
  Properties properties;
  std::string transform;
  std::string timezone;

  std::function<bool()> goes_on;  // Called often, from any thread. Return false to end the job.
  std::function<void(const IngestCommit&)> on_commit;
  std::function<void(const std::string&)> on_notice;
};

}  // namespace tarn
