// The process's environment, which tarn reads and never sets.
#pragma once

#include <cstdlib>
#include <string>

namespace tarn {

// An empty variable counts as absent.
inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr || *value == '\0' ? otherwise : value;
}

}  // namespace tarn
