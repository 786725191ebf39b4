// `tarn upgrade`: changes tables' version, up or down.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/each_table.h"
#include "cli/interrupt.h"
#include "cli/progress_line.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn upgrade /data/hudi/trips --to 9 --dry-run
  tarn upgrade --all --to 8)";

struct UpgradeFlags {
  std::optional<std::string> table;
  bool takes_all = false;
  int version = 0;
  bool dry_run = false;
};

void upgrade(const Lake& lake, const std::string& name, const UpgradeFlags& flags) {
  ProgressLine progress;
  const UpgradeResult result = lake.table(name).upgrade(flags.version, {flags.dry_run, progress.callback()});
  progress.finish();
  if (result.steps.empty()) return print_line(fmt::format("{}: has version {} already", name, result.to_version));
  print_line(fmt::format("{}: {} from version {} to {}", name, flags.dry_run ? "would go" : "went", result.from_version,
                         result.to_version));
  for (std::size_t i = 0; i < result.steps.size(); ++i) print_line(fmt::format("  {}. {}", i + 1, result.steps[i]));
  for (const std::string& warning : result.warnings) print_line("  warning: " + warning);
}

int run_upgrade(const UpgradeFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  const Interrupt interrupt;
  return for_each_table(lake, flags.table, [&](const std::string& name) { upgrade(lake, name, flags); }) ? kSuccess
                                                                                                         : kFailure;
}

}  // namespace

Command add_upgrade(CLI::App& tarn) {
  const auto flags = std::make_shared<UpgradeFlags>();
  CLI::App* app = tarn.add_subcommand("upgrade", "Change the table version, up or down")->footer(kExamples);
  add_table_option(*app, flags->table, "name, database.name, or a table's path");
  app->add_flag("--all", flags->takes_all, "Every table of the lake");
  app->add_option("--to", flags->version, "6, 8 or 9")
      ->required()
      ->check(CLI::IsMember({6, 8, 9}).description(""))
      ->type_name("N");
  app->add_flag("--dry-run", flags->dry_run, "List the steps and the readers that would stop working");
  app->callback([flags] {
    if (flags->table.has_value() == flags->takes_all)
      throw CLI::ValidationError("TABLE", "give either a table or --all");
  });
  return {app, [flags](const GlobalFlags& global) { return run_upgrade(*flags, global); }};
}

}  // namespace tarn::cli
