// What other processes do for a spread write. They send its rows to the inbox, part those of a large scope by the file
// groups that hold their keys, and write the files.
#pragma once

#include <mutex>

#include "spread/lanes.h"
#include "table/change_batch.h"
#include "table/prepared_rows.h"
#include "table/stage.h"

namespace tarn::spread {

// The scope of keys that are unique across partitions, and of deletes that name none. No partition has this path.
inline constexpr const char* kWholeTable = "/";

struct Ticket {
  std::string path;
  std::string inbox;
  Operation operation = Operation::Upsert;
  std::string fingerprint;  // Of the table's columns.
  bool prefixed_keys = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ticket, path, inbox, operation, fingerprint, prefixed_keys)

struct Receipt {
  Lanes scopes;
  bool has_deletes = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Receipt, scopes, has_deletes)

class Sender {
 public:
  Sender(table::Table& table, Ticket ticket);

  const timeline::Snapshot& snapshot() const { return *snapshot_; }
  // As Transaction::add(), in the order of the calls. After a bad row it must not be finished.
  std::vector<table::BadRow> add(const std::shared_ptr<arrow::RecordBatch>& rows);
  Receipt finish() { return {lanes_.finish(), has_deletes_}; }

 private:
  const Ticket ticket_;
  const std::shared_ptr<const timeline::Snapshot> snapshot_;
  const table::RowPreparer preparer_;
  LaneWriter lanes_;
  bool has_deletes_ = false;
};

// A key goes to the lane of the first of `groups` that has it, or else to one of `ways` others. Every task is given the
// same groups, so all of a key's rows come to one lane. Its result has the "scope" and the "lanes".
Json routing_task(const Ticket& ticket, const std::string& scope, std::span<const Piece> pieces, std::int64_t ways,
                  const std::vector<timeline::FileSlice>& groups);
Json route(table::Table& table, const Json& task);

// `number` tells it from the write's other tasks.
Json writing_task(const Ticket& ticket, const table::WriteTicket& write, const Pieces& pieces,
                  const table::WriteOptions& options, std::size_t number);
Json write(table::Table& table, const Json& task, const ProgressCallback& progress);
// Adds a writing task's result to `written`, and gives its files.
table::StagedFiles add_result(const Json& result, table::Stage::Written& written);

}  // namespace tarn::spread
