// The process's environment, which tarn reads and never sets.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace tarn {

inline std::optional<std::string> find_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

// An empty variable counts as absent.
inline std::string variable(const std::string& name, const std::string& otherwise = "") {
  const std::string value = find_variable(name).value_or("");
  return value.empty() ? otherwise : value;
}

// Where the user's programs keep what should outlast them.
inline std::string state_home() {
  const std::string given = variable("XDG_STATE_HOME");
  return given.starts_with('/') ? given : variable("HOME") + "/.local/state";
}

}  // namespace tarn
