// The `tarn` command: global flags, the choice of subcommand, and exit codes.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <sstream>
#include <vector>

#include "base/byte_size.h"
#include "base/variables.h"
#include "cli/command.h"
#include "cli/output.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"(Examples:
  tarn demo
  tarn load orders orders.csv --key id
  tarn sql -c "SELECT count(*) FROM orders")";

void add_global_flags(CLI::App& tarn, GlobalFlags& flags) {
  // An unset shell variable must not send a write to another lake.
  const auto set_lake = [&flags](const std::string& path) {
    if (path.empty()) throw CLI::ValidationError("--lake", "the path is empty");
    flags.lake = path;
  };
  const auto set_memory = [&flags](const std::string& size) {
    flags.options.memory_bytes = parse_size("--memory", size);
  };
  tarn.set_version_flag("--version", fmt::format("tarn {}", version()), "Print the version and exit");
  tarn.add_option_function<std::string>("--lake", set_lake, "The folder of tables (default: $TARN_LAKE, or ./lake)")
      ->type_name("PATH");
  tarn.add_option("--catalog", flags.options.catalog, "Keep the catalog in PostgreSQL")
      ->envname("TARN_CATALOG")
      ->type_name("URL");
  tarn.add_option_function<std::string>("--memory", set_memory, "The memory budget, such as 512MB or 2GB")
      ->type_name("SIZE");
  tarn.add_option("--threads", flags.options.threads, "Worker threads (default: one per core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

int report_parse_outcome(const CLI::App& tarn, const CLI::ParseError& outcome) {
  if (outcome.get_exit_code() == 0) {
    std::ostringstream help_or_version;
    tarn.exit(outcome, help_or_version);
    print(help_or_version.str());
    return kSuccess;
  }
  const auto chosen = tarn.get_subcommands();
  print_error(outcome.what());
  print_aside(fmt::format("Run 'tarn {}--help' for usage.\n", chosen.empty() ? "" : chosen.front()->get_name() + " "));
  return kWrongUsage;
}

int run(int argc, char** argv) {
  CLI::App tarn("A lakehouse on Apache Hudi tables.", "tarn");
  GlobalFlags flags{.arguments = argv};
  add_global_flags(tarn, flags);
  tarn.fallthrough()->require_subcommand(0, 1);
  tarn.get_formatter()->enable_footer_formatting(false);

  const std::vector<Command> commands = {
      add_sql(tarn),   add_load(tarn),     add_ingest(tarn),      add_changes(tarn), add_lookup(tarn),
      add_diff(tarn),  add_maintain(tarn), add_doctor(tarn),      add_upgrade(tarn), add_run(tarn),
      add_serve(tarn), add_demo(tarn),     add_completions(tarn),
  };
  tarn.footer(kExamples);

  try {
    tarn.parse(argc, argv);
  } catch (const CLI::ParseError& outcome) {
    return report_parse_outcome(tarn, outcome);
  }
  for (const Command& command : commands) {
    if (command.app->parsed()) return command.run(flags);
  }
  print_aside(tarn.help());
  return kWrongUsage;
}

void prepare_process() {
  // Failed writes come back as errors, so that work can be undone.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A closed standard stream would lend its number to a table's file. Its stand-in fails every use.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const char* flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw CLI::ValidationError(flag, "write it as NAME=VALUE");
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::int64_t parse_size(const char* flag, const std::string& text) {
  const auto bytes = parse_byte_size(text);
  if (!bytes) throw CLI::ValidationError(flag, fmt::format("'{}' is not a size such as 512MB or 2GB", text));
  return *bytes;
}

std::string GlobalFlags::lake_path() const { return lake.value_or(variable("TARN_LAKE", "./lake")); }

}  // namespace tarn::cli

int main(int argc, char** argv) {
  using namespace tarn::cli;
  try {
    prepare_process();
    return run(argc, argv);
  } catch (const ClosedPipe&) {
    return kSuccess;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kFailure;
  }
}
