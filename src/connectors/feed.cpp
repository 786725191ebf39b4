#include "connectors/feed.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace tarn::connectors {

bool matches(const std::string& patterns, const TablePath& table, const std::string& home) {
  return std::ranges::any_of(split_list(patterns), [&](const std::string& pattern) {
    const bool has_schema = pattern.find('.') != std::string::npos;
    if (!has_schema && !home.empty() && table.schema != home) return false;
    return fnmatch(pattern.c_str(), (has_schema ? table.text() : table.name).c_str(), FNM_CASEFOLD | FNM_NOESCAPE) == 0;
  });
}

}  // namespace tarn::connectors
