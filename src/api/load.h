// A load of files that are already found, for the parts of the library that run one.
#pragma once

#include <functional>

#include "sources/find_inputs.h"
#include "sql/engine.h"
#include "tarn/load.h"

namespace tarn::api {

using FindFiles = std::function<std::vector<sources::FoundFile>()>;

// `engine` is called only for a transform. With `can_repeat`, it starts again after losing to another load.
LoadResult load(catalog::Names& names, const std::function<sql::Engine&()>& engine, const std::string& table,
                const FindFiles& find, const LoadOptions& options, bool can_repeat);

}  // namespace tarn::api
