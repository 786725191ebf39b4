// What Lake::load takes and gives. docs/loading.md describes each option.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tarn/options.h"
#include "tarn/progress.h"

namespace tarn {

struct LoadOptions {
  Operation operation = Operation::Upsert;

  // A missing table is created from these. For an existing one, those given must agree with it.
  std::vector<std::string> key;
  std::vector<std::string> order_by;
  std::vector<std::string> partition_by;
  std::optional<TableType> type;
  Properties properties;  // Set on an existing table too.

  std::string input_format;  // csv, tsv, json, jsonl, parquet, orc or xlsx. Empty: from the name and content.
  std::string encoding;      // Empty: detected.
  std::string delimiter;     // Empty: detected.
  bool header = true;
  std::vector<std::string> columns;  // Names for the input's columns, in order.
  std::optional<std::string> null_text;
  std::string timezone;   // For times written without a zone. Empty: UTC.
  std::string transform;  // A query over the view `input`.
  std::string rejects;    // Bad rows go to this file instead of refusing the load.
  bool skip_loaded = false;
  bool add_columns = false;           // Columns that the table lacks are added to it, in the same commit.
  std::optional<SourceBatch> source;  // See Transaction::set_source.

  ProgressCallback progress;
  std::string spark_submit;  // If set, this command line starts a Spark application, which does the work.
};

struct LoadResult {
  std::int64_t read = 0;
  std::int64_t rejected = 0;
  std::int64_t files_skipped = 0;
  bool created = false;
  WriteResult write;  // Its instant is empty if every file was skipped.
  std::vector<std::string> notices;
};

}  // namespace tarn
