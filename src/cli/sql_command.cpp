// `tarn sql`: statements from the command line, a file, standard input or the shell.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <optional>
#include <string>

#include "cli/command.h"
#include "cli/script.h"
#include "cli/shell.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples =
    R"(With neither -c nor -f, statements come from standard input; on a terminal that is a shell.

Examples:
  tarn sql -c "SELECT status, count(*) FROM orders GROUP BY status"
  tarn sql -f report.sql --format csv > report.csv)";

struct SqlFlags {
  std::string command;
  bool has_command = false;  // An empty -c is still not a request for standard input.
  std::optional<std::string> file;
  std::optional<std::string> user;
  std::string format = "table";
  bool escape_formulas = false;
  bool keep_going = false;
  Parameters parameters;
};

int run_sql(const SqlFlags& flags, const GlobalFlags& global) {
  const PrintOptions options{formats().at(flags.format), flags.escape_formulas};
  const Lake lake = global.open_lake();
  Connection connection = flags.user ? lake.connect_as(*flags.user) : lake.connect();
  if (!flags.has_command && !flags.file && isatty(STDIN_FILENO) == 1) {
    run_shell(std::move(connection), options);
    return kSuccess;
  }
  Script script = flags.has_command ? Script{.text = flags.command} : read_script(flags.file.value_or("-"));
  script.parameters = flags.parameters;
  script.keeps_going = flags.keep_going;
  return run_script(connection, script, options) ? kSuccess : kFailure;
}

}  // namespace

Command add_sql(CLI::App& tarn) {
  const auto flags = std::make_shared<SqlFlags>();
  CLI::App* app = tarn.add_subcommand("sql", "Run SQL statements, stopping at the first error")->footer(kExamples);
  CLI::Option* command = app->add_option("-c,--command", flags->command, "The statements to run")
                             ->type_name("SQL")
                             ->each([flags](const std::string&) { flags->has_command = true; });
  app->add_option_function<std::string>(
         "-f,--file", [flags](const std::string& path) { flags->file = path; }, "A script to run")
      ->type_name("FILE")
      ->excludes(command);
  app->add_option("--format", flags->format, "table (the default), csv, json or jsonl")
      ->transform(CLI::IsMember(formats(), CLI::ignore_case).description(""))
      ->type_name("FORMAT");
  app->add_option_function<std::string>(
         "--as", [flags](const std::string& user) { flags->user = user; }, "Apply this user's access rules")
      ->type_name("USER");
  app->add_flag("--escape-formulas", flags->escape_formulas, "In CSV, put ' before text that a spreadsheet would run");
  app->add_flag("--keep-going", flags->keep_going, "Go on after an error, and fail at the end");
  const auto set_parameter = [flags](const std::string& pair) {
    const auto [name, value] = split_assignment("--param", pair);
    flags->parameters[name] = value;
  };
  app->add_option_function<std::string>("--param", set_parameter,
                                        "A value for $NAME, or with a number for ?; repeatable")
      ->trigger_on_parse()
      ->type_name("NAME=VALUE");
  return {app, [flags](const GlobalFlags& global) { return run_sql(*flags, global); }};
}

}  // namespace tarn::cli
