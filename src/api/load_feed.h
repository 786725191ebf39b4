// Takes a load's rows to a transaction, and its bad rows to an error or the reject file.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/progress_meter.h"
#include "sources/conform.h"
#include "sources/reject_file.h"
#include "sources/source.h"
#include "table/change_batch.h"
#include "tarn/load.h"
#include "timeline/config.h"

namespace tarn::api {

// Where bad rows go. Thread safe.
class BadRows {
 public:
  // Without `tolerated`, the first one is an error. `file` may be null.
  BadRows(bool tolerated, sources::RejectFile* file) : tolerated_(tolerated), file_(file) {}

  bool tolerated() const { return tolerated_; }
  std::int64_t count() const { return count_; }

  // `source` is null for a transform's result.
  void add(const sources::Source* source, const std::vector<sources::Reject>& rejects);

 private:
  const bool tolerated_;
  sources::RejectFile* const file_;
  std::mutex mutex_;
  std::atomic<std::int64_t> count_ = 0;
};

struct FeedTarget {
  std::shared_ptr<arrow::Schema> schema;  // For a Delete, only the columns that it uses.
  sources::ConformOptions options;
  std::function<std::vector<table::BadRow>(const table::ChangeBatch&)> add;
};

// The zone must outlive the result.
FeedTarget feed_target(std::shared_ptr<arrow::Schema> schema, const timeline::TableConfig& config,
                       const LoadOptions& options, const sources::TimeZone& zone, decltype(FeedTarget::add) add);

// Other engines' tables can name a field inside a struct, as in `a.b`.
std::vector<std::string> top_columns(std::initializer_list<const std::vector<std::string>*> lists);

// Returns the number of rows read, good or bad. `meter` may be null.
std::int64_t feed(Executor& cpu, const std::function<sources::Task()>& next, const FeedTarget& target,
                  BadRows& bad_rows, ProgressMeter* meter);

// Converts by the file's own notation.
sources::ConformOptions options_for(sources::ConformOptions options, const sources::Source* source,
                                    sources::Cells cells);

// A bad row as the user is told of it.
sources::Reject reject_of(const sources::Rows& rows, const sources::BadValue& bad, const std::vector<std::string>& key);

// Without these rows, which are in order.
std::shared_ptr<arrow::RecordBatch> without(const std::shared_ptr<arrow::RecordBatch>& rows,
                                            const std::vector<sources::BadValue>& bad);

}  // namespace tarn::api
