// `tarn maintain`: runs the table services that are due.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/each_table.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "timeline/config.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn maintain orders --full --dry-run
  tarn maintain --follow)";

struct MaintainFlags {
  std::optional<std::string> table;
  MaintainOptions options;
  bool follow = false;
  EngineFlags engine;
};

void maintain(const Lake& lake, const std::string& name, const MaintainFlags& flags) {
  const Table table = lake.table(name);
  if (!flags.table && !table.properties().contains(timeline::key::kWriters)) {
    if (!flags.follow) print_line(name + ": left alone, as it is read-only");
    return;
  }
  ProgressLine progress;
  MaintainOptions options = flags.options;
  options.progress = progress.callback();
  options.spark_submit = flags.engine.spark_submit();
  const std::vector<ServiceResult> results = table.maintain(options);
  progress.finish();
  for (const ServiceResult& result : results) print_line(fmt::format("{}: {}", name, result.summary));
  if (results.empty() && !flags.follow) print_line(name + ": nothing is due");
}

bool maintain_all(const Lake& lake, const MaintainFlags& flags) {
  bool is_fine = true;
  if (!flags.table && !flags.options.dry_run) {
    for (const ViewRefresh& refresh :
         lake.refresh_due_views([](const Progress& /*state*/) { return !Interrupt::requested(); })) {
      refresh.has_failed ? print_error(refresh.summary) : print_line(refresh.summary);
      is_fine = is_fine && (flags.follow || !refresh.has_failed);
    }
  }
  return for_each_table(lake, flags.table, [&](const std::string& name) { maintain(lake, name, flags); }) && is_fine;
}

// Failures are tried again less and less often.
int follow(const Lake& lake, const MaintainFlags& flags) {
  constexpr auto kTick = std::chrono::milliseconds(100);
  constexpr int kTicks = 10;
  constexpr int kMaxTicks = 600;
  for (int ticks = kTicks; !Interrupt::requested();) {
    bool is_fine = false;
    try {
      is_fine = maintain_all(lake, flags);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) break;
      const auto may_pass = {ErrorKind::Conflict, ErrorKind::Unavailable, ErrorKind::CommitUnknown};
      if (std::ranges::count(may_pass, error.kind()) == 0) throw;
      print_error(error.what());
    }
    ticks = is_fine ? kTicks : std::min(ticks * 2, kMaxTicks);
    for (int tick = 0; tick < ticks && !Interrupt::requested(); ++tick) std::this_thread::sleep_for(kTick);
  }
  return kSuccess;
}

int run_maintain(const MaintainFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  const Interrupt interrupt;
  if (flags.follow) return follow(lake, flags);
  return maintain_all(lake, flags) ? kSuccess : kFailure;
}

}  // namespace

Command add_maintain(CLI::App& tarn) {
  const auto flags = std::make_shared<MaintainFlags>();
  CLI::App* app =
      tarn.add_subcommand("maintain", "Compact, merge, clean and archive whatever is due")->footer(kExamples);
  add_table_option(*app, flags->table, "name, database.name, or a table's path (default: every table)");
  CLI::Option* follow = app->add_flag("--follow", flags->follow, "Keep doing so until interrupted");
  app->add_flag("--full", flags->options.full, "Leave no log, and no small file that could be merged")
      ->excludes(follow);
  app->add_flag("--dry-run", flags->options.dry_run, "Say what would be done, and change nothing")->excludes(follow);
  flags->engine.add_to(*app);
  return {app, [flags](const GlobalFlags& global) { return run_maintain(*flags, global); }};
}

}  // namespace tarn::cli
