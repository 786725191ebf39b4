// How long work reports on itself.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tarn {

struct Progress {
  std::string_view stage;  // "reading", "writing", "waiting" (for another writer) or "querying"
  std::int64_t rows = 0;   // Done in this stage; 0 if not counted.
  double fraction = -1;    // From 0 to 1; negative if unknown.
};

// Called from any thread, one call at a time. Return false to cancel the work.
using ProgressCallback = std::function<bool(const Progress&)>;

}  // namespace tarn
