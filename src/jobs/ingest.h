// An ingestion job, from its options to its end.
#pragma once

#include "jobs/context.h"
#include "jobs/folder.h"

namespace tarn::jobs {

void ingest(Context& context, const LoadFile& load);

}  // namespace tarn::jobs
