// One table of a job: events in, and commits with their positions out. For one thread at a time.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "connectors/feed.h"
#include "jobs/source_columns.h"
#include "jobs/transformed.h"
#include "services/stream_upkeep.h"
#include "table/transaction.h"

namespace tarn::jobs {

// A transaction that came in parts needs what its earlier parts did. It must be read again, as one batch.
class NeedsWholeTransaction : public std::exception {};

class TableSink {
 public:
  // `file` is the fingerprint of the file that the events come from, if they do.
  TableSink(Context& context, table::TableName name, std::string file = "");

  connectors::Progress progress() const;
  const Offsets& offsets() const { return offsets_; }

  // Adds to what the next commit writes. Bad events are left out.
  void stage(const connectors::EventBatch& batch, std::vector<std::uint32_t> events, std::vector<BadEvent>& bad);
  void abandon();

  // Without events it stores the position alone, and only if the last commit is older than `patience`.
  // Throws Conflict if another copy of the job has committed.
  std::optional<IngestCommit> commit(const Offsets& ends, std::chrono::milliseconds patience);
  // Null before the first commit.
  services::StreamUpkeep* upkeep() { return upkeep_ ? &*upkeep_ : nullptr; }
  void keep_up(const IngestCommit& commit);
  // Once it has committed events, and again if the table gains columns. `source_table` may be empty.
  void record_lineage(const std::string& source_table, const IngestCommit& commit);

 private:
  std::string label() const { return name_.database + "." + name_.name; }
  void apply_truncates(const connectors::EventBatch& batch, std::vector<std::uint32_t>& events,
                       std::vector<BadEvent>& bad);
  void define(Columns columns, bool has_positions);
  void begin(const Columns& columns);
  RowRules row_rules() const;
  void stage_rows(const connectors::EventBatch& batch, std::vector<std::uint32_t> events, std::vector<BadEvent>& bad);
  void stage_transformed(const Transformed& result);
  void add_transformed(Operation operation, const arrow::RecordBatch& rows);
  void guard(const timeline::Snapshot& now) const;

  Context& context_;
  const table::TableName name_;
  const std::string file_;
  std::shared_ptr<table::Table> table_;  // Null until the first events tell its columns.
  std::optional<services::StreamUpkeep> upkeep_;
  Offsets offsets_;
  SourceColumns source_;
  std::string traced_columns_;
  std::chrono::steady_clock::time_point committed_at_ = std::chrono::steady_clock::now();

  // Of the next commit.
  std::unique_ptr<table::Transaction> transaction_;
  bool is_new_ = false;
  bool overwrites_ = false;
  bool has_upserts_ = false;
  std::uint64_t parts_ = 0;
  std::int64_t events_ = 0;
  Names notices_;
};

}  // namespace tarn::jobs
