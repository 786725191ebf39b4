// CREATE INGESTION table FROM 'source' [WITH (option = 'value', ...)] [AS query over input].
#pragma once

#include <string>

#include "tarn/ingest.h"

namespace tarn::jobs {

// A job that catches up and ends. Relative paths start at `folder`.
IngestOptions parse_ingestion(const std::string& statement, const std::string& folder);

}  // namespace tarn::jobs
