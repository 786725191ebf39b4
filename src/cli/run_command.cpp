// `tarn run`: runs, shows or deploys a pipeline.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/display_text.h"
#include "cli/flags.h"
#include "cli/interrupt.h"
#include "cli/output.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn run billing --dry-run
  tarn run billing --select +revenue --param region=north
  tarn run billing --from 2026-03-01 --to 2026-03-31 --resume
  tarn run billing --deploy --cron '30 2 * * *' --timezone Asia/Shanghai)";

struct RunFlags {
  std::string folder;
  PipelineOptions options;
  bool is_dry = false;
  bool deploys = false;
};

void print_plan(const std::vector<PlannedStep>& steps) {
  for (const PlannedStep& step : steps) {
    print(display_lines(fmt::format("{}: {}{}{}", step.name, step.kind,
                                    step.targets.empty() ? "" : " " + join(step.targets, ", "),
                                    step.needs.empty() ? "" : ", after " + join(step.needs, ", "))));
  }
}

std::string text_of(const StepResult& step, bool with_date) {
  std::string text = fmt::format("{}{}: {}", with_date ? step.date + " " : "", step.name, step.state);
  if (step.attempts > 0) text += fmt::format(" in {:.1f} s", static_cast<double>(step.duration_ms) / 1000);
  if (step.attempts > 1) text += fmt::format(", at try {}", step.attempts);
  for (const std::string& line : split(step.log, '\n')) text += line.empty() ? "" : "\n  " + line;
  return display_lines(text);
}

int run(const RunFlags& flags, const GlobalFlags& global) {
  const Lake lake = global.open_lake();
  PipelineOptions options = flags.options;
  if (flags.is_dry || flags.deploys) print_plan(lake.plan_pipeline(flags.folder, options));
  if (flags.deploys) print(display_lines(fmt::format("Deployed {}.", lake.deploy_pipeline(flags.folder, options))));
  if (flags.is_dry || flags.deploys) return kSuccess;
  const Interrupt interrupt;
  options.goes_on = [] { return !Interrupt::requested(); };
  options.on_step = [&](const StepResult& step) {
    try {
      print(text_of(step, !options.last_date.empty()));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the run goes on, and its history has the log.
    }
  };
  const PipelineResult result = lake.run_pipeline(flags.folder, options);
  if (result.failure.empty()) return kSuccess;
  print_error(result.failure);
  return kFailure;
}

}  // namespace

Command add_run(CLI::App& tarn) {
  const auto flags = std::make_shared<RunFlags>();
  PipelineOptions& options = flags->options;
  CLI::App* app = tarn.add_subcommand("run", "Run a pipeline: a folder of SQL files")->footer(kExamples);
  app->add_option("FOLDER", flags->folder, "The folder")->required()->type_name("");
  auto* dry = app->add_flag("--dry-run", flags->is_dry, "Show the steps in order, and change nothing");
  auto* deploy = app->add_flag("--deploy", flags->deploys, "Leave it to the lake's servers to run")->excludes(dry);
  const auto set = [&options](const std::string& pair) {
    const auto [name, value] = split_assignment("--param", pair);
    options.parameters[name] = value;
  };
  add_repeatable(*app, "--param", set, "The value of $NAME; repeatable")->type_name("NAME=VALUE");
  const auto select = [&options](const std::string& step) { options.select.push_back(step); };
  add_repeatable(*app, "--select", select,
                 "Only STEP, +STEP with its upstream or STEP+ with its downstream; repeatable")
      ->type_name("STEP")
      ->excludes(deploy);
  auto* first = app->add_option("--from,--date", options.first_date, "The value of $date (default: today)");
  first->type_name("DATE")->excludes(deploy);
  app->add_option("--to", options.last_date, "Run once for each day up to this one")->type_name("DATE")->needs(first);
  app->add_flag("--resume", options.resume, "Keep the steps that a failed run finished")->excludes(deploy);
  app->add_flag("--full", options.full, "Read every change again, where steps use $since")->excludes(deploy);
  app->add_option("--as", options.user, "Apply this user's access rules")->type_name("USER");
  add_spark_submit(*app, options.spark_submit);
  app->option_defaults()->group("IN PLACE OF pipeline.properties");
  const auto setting = [&](const char* flag, const char* name, const char* unit, const char* help) {
    app->add_option_function<std::string>(
           flag, [&options, name](const std::string& value) { options.settings[name] = value; }, help)
        ->type_name(unit);
  };
  setting("--name", "name", "NAME", "Default: the folder's");
  setting("--parallel", "parallel", "N", "Steps at once (default: 4)");
  setting("--retries", "retries", "N", "For a statement that fails (default: 0)");
  setting("--timezone", "timezone", "ZONE", "Of its sessions, its dates and its cron line (default: UTC)");
  setting("--cron", "cron", "LINE", "When a server runs it");
  setting("--on-commit", "on_commit", "A,B", "Tables whose commits make a server run it");
  setting("--webhook", "webhook", "URL", "Is told of a failed run");
  return {app, [flags](const GlobalFlags& global) { return run(*flags, global); }};
}

}  // namespace tarn::cli
