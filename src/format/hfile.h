// HBase's sorted file of keys and values, version 3, as Hudi's metadata table uses it. Read and written whole.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tarn::format {

struct HFile {
  std::map<std::string, std::string> info;
  std::map<std::string, std::string> cells;
};

// Throws Corrupt, or Unsupported for any compression but gzip.
HFile read_hfile(std::string_view bytes);
// In the form that both HBase's reader, which Hudi 0.15 uses, and Hudi's own accept.
std::string write_hfile(const HFile& file);

}  // namespace tarn::format
