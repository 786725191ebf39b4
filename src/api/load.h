// A load of files that are already found, for the parts of the library that run one.
#pragma once

#include <functional>

#include "sources/find_inputs.h"
#include "sql/engine.h"
#include "tarn/load.h"

namespace tarn::api {

using FindFiles = std::function<std::vector<sources::FoundFile>()>;

// For its lineage.
struct Provenance {
  std::string kind = "load";
  std::string source;  // Empty: the files' folders.
  std::string job;
};

// `engine` is called only for a transform. With `can_repeat`, it starts again after losing to another load.
LoadResult load(catalog::Names& names, const std::function<sql::Engine&()>& engine, const std::string& table,
                const FindFiles& find, const LoadOptions& options, bool can_repeat, const Provenance& provenance = {});

}  // namespace tarn::api
