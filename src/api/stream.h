// Hands a reader out as an Arrow C stream whose failure read_next() can throw again.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "tarn/stream.h"

namespace tarn::api {

void export_stream(std::shared_ptr<arrow::RecordBatchReader> reader, ArrowArrayStream* out);

}  // namespace tarn::api
