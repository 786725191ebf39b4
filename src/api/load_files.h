// Which files a load reads, and how.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sources/source.h"
#include "table/table.h"
#include "tarn/error.h"
#include "tarn/load.h"

namespace tarn::api {

// The commit metadata that lists the fingerprints of a load's files.
using table::kLoadedFilesKey;

struct LoadFiles {
  sources::Sources sources;
  std::string fingerprints;  // A comma list.
  std::int64_t skipped = 0;
  std::set<std::string> unloaded;  // The fingerprints that no commit had.
};

// `table` is null if it does not exist yet.
LoadFiles choose_files(std::vector<sources::FoundFile> inputs, const LoadOptions& options, table::Table* table,
                       Env& env);

// For a table that is to be made without reading any rows. Throws Unsupported for a file of text.
sources::Sources typed_sources(const std::vector<sources::FoundFile>& inputs, const LoadOptions& options);

[[noreturn]] void refuse_empty_overwrite(const std::string& file);

// Another load has changed which files or columns this one is to write.
class StartAgain : public Error {
 public:
  explicit StartAgain(const std::string& message) : Error(ErrorKind::Conflict, message) {}
};

// Throws StartAgain if a commit since they were chosen has loaded any of them.
void refuse_loaded(const LoadFiles& files, const timeline::Snapshot& now);

// False for standard input and pipes.
bool can_read_twice(const std::string& argument);

}  // namespace tarn::api
