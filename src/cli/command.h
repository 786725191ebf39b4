// What the subcommands share. To add one, give it a file, declare it below and list it in main.cpp.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tarn/lake.h"

namespace CLI {
class App;
}

namespace tarn::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;

struct GlobalFlags {
  std::optional<std::string> lake;  // Only what --lake said.
  LakeOptions options;

  char** arguments = nullptr;  // As main() got them.

  // That of --lake, or else of TARN_LAKE, or else ./lake.
  std::string lake_path() const;
  Lake open_lake() const { return Lake::open(lake_path(), options); }
};

// NAME=VALUE, as given to `flag`. Anything else is wrong usage.
std::pair<std::string, std::string> split_assignment(const char* flag, const std::string& text);

std::int64_t parse_size(const char* flag, const std::string& text);

struct Command {
  CLI::App* app;
  std::function<int(const GlobalFlags&)> run;  // Returns the exit code, or throws.
};

Command add_sql(CLI::App& tarn);
Command add_load(CLI::App& tarn);
Command add_ingest(CLI::App& tarn);
Command add_changes(CLI::App& tarn);
Command add_lookup(CLI::App& tarn);
Command add_diff(CLI::App& tarn);
Command add_maintain(CLI::App& tarn);
Command add_doctor(CLI::App& tarn);
Command add_upgrade(CLI::App& tarn);
Command add_run(CLI::App& tarn);
Command add_serve(CLI::App& tarn);
Command add_demo(CLI::App& tarn);
Command add_completions(CLI::App& tarn);

}  // namespace tarn::cli
