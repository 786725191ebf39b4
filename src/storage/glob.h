// Paths by pattern, on any storage.
#pragma once

#include <string>
#include <vector>

#include "storage/storage.h"

namespace tarn::storage {

struct Match {
  std::string path;
  bool is_directory = false;
};

// `*`, `?` and `[...]` match within a name, and `**` any number of folders. Sorted by path. As in a shell, only a dot
// matches a name's leading dot.
std::vector<Match> glob(Storage& storage, const std::string& pattern);

}  // namespace tarn::storage
