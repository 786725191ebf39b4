// Which files a load's arguments mean.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/storage.h"

namespace tarn::sources {

// From folders named `column=value`, as Spark and Hive write them.
using FolderValues = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct FoundFile {
  std::string path;  // "-" is standard input.
  FolderValues folder_values;
  std::shared_ptr<storage::Storage> remote;  // Null for a local file.
};

// In the order of the arguments, and by name within a glob or folder. Throws NotFound for one that means no file.
// With `any_name`, a folder's files need no known extension. `remote` reads s3:// and hdfs:// paths.
std::vector<FoundFile> find_inputs(const std::vector<std::string>& arguments, bool any_name,
                                   const std::shared_ptr<storage::Storage>& remote = nullptr);

}  // namespace tarn::sources
