#include "storage/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace tarn::storage {
namespace {

void descend(Storage& storage, const std::string& folder, std::span<const std::string> parts,
             std::vector<Match>& matches) {
  const bool is_deep = parts[0] == "**";
  if (is_deep && parts.size() > 1) descend(storage, folder, parts.subspan(1), matches);
  for (const Entry& entry : storage.list(folder)) {
    if (fnmatch(parts[0].c_str(), entry.name.c_str(), FNM_PERIOD) != 0) continue;
    const std::string path = join_path(folder, entry.name);
    if (entry.is_directory && (is_deep || parts.size() > 1)) {
      descend(storage, path, parts.subspan(is_deep ? 0 : 1), matches);
    } else if (parts.size() == 1) {
      matches.push_back({path, entry.is_directory});
    }
  }
}

}  // namespace

std::vector<Match> glob(Storage& storage, const std::string& pattern) {
  const std::size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string::npos) {
    if (storage.has_file(pattern)) return {{pattern}};
    return storage.stat(pattern) ? std::vector<Match>{{pattern, true}} : std::vector<Match>();
  }
  const std::size_t slash = pattern.rfind('/', wildcard);
  std::vector<Match> matches;
  descend(storage, pattern.substr(0, slash), split(pattern.substr(slash + 1), '/'), matches);
  std::ranges::sort(matches, {}, &Match::path);
  return matches;
}

}  // namespace tarn::storage
