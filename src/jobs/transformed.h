// Events through a job's transform.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "jobs/source_columns.h"

namespace tarn::jobs {

// The query cannot say which event a row came from. So only what follows a key's last delete is upserted, after all
// the deletes.
struct Transformed {
  Columns columns;  // Of the query's result.
  arrow::RecordBatchVector deletes;
  arrow::RecordBatchVector upserts;
};

// `key` is in the source's columns. `table` is null if there is none yet.
Transformed transform(Context& context, const connectors::EventBatch& batch, std::vector<std::uint32_t> events,
                      const SourceColumns& source, const Names& key, const arrow::Schema* table,
                      std::vector<BadEvent>& bad);

}  // namespace tarn::jobs
