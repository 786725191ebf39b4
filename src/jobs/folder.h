// A watched folder, or one file: each file becomes one commit, once.
#pragma once

#include <functional>

#include "jobs/context.h"
#include "sources/find_inputs.h"
#include "tarn/load.h"

namespace tarn::jobs {

using LoadFile = std::function<LoadResult(const sources::FoundFile& file, const LoadOptions& options)>;

// `load` takes the files that hold rows and not events. Files last changed at or before `after_ms` are left out.
void watch_folder(Context& context, const LoadFile& load, std::optional<std::int64_t> after_ms);

}  // namespace tarn::jobs
