#include "cli/shell.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cli/completion.h"
#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/output.h"
#include "cli/script.h"

namespace tarn::cli {
namespace {

constexpr auto kHelp = R"(A statement may span lines, and runs at its semicolon.
Tab completes, Up and Ctrl-R recall, Ctrl-C cancels, Ctrl-D quits.

.format table|csv|json|jsonl   Choose how rows are printed
.tables                        List the lake's tables
.timer on|off                  Show how long each statement takes
.help                          Show this
.quit                          Leave
)";

// True if more text would begin a new statement: no statement, quote or comment is still open.
bool is_complete(const std::string& text) {
  return split_statements(text + "\nx").size() > split_statements(text).size();
}

// The spellings of other SQL shells work too.
bool asks_to_quit(std::string_view line) {
  if (line.ends_with(';')) line.remove_suffix(1);
  const auto spellings = {".quit", ".exit", ".q", "\\q", "quit", "exit"};
  return std::ranges::any_of(spellings, [line](const char* word) { return equals_ignoring_case(line, word); });
}

class Shell {
 public:
  Shell(Connection connection, const PrintOptions& options)
      : connection_(std::move(connection)),
        options_(options),
        editor_([this](const std::string& line) { return complete(connection_, pending_, line); }) {}

  void run() {
    read_statements();
    if (connection_.has_uncommitted_writes()) print_aside("The open transaction was rolled back.\n");
  }

 private:
  void read_statements() {
    print_aside(fmt::format("tarn {}. End statements with a semicolon. Type .help for help.\n", version()));
    while (!Interrupt::terminated()) {
      const LineEditor::Input input = editor_.read(pending_.empty() ? "tarn> " : "  ... ");
      if (input.event == LineEditor::Event::End) return;
      if (input.event == LineEditor::Event::Interrupted) {
        pending_.clear();
        continue;
      }
      if (pending_.empty() && asks_to_quit(trim(input.line))) return;
      try {
        accept(input.line);
      } catch (const Error& error) {
        print_error(error.what());
      }
    }
  }

  void accept(const std::string& line) {
    if (pending_.empty() && trim(line).starts_with('.')) {
      editor_.remember(std::string(trim(line)));
      run_dot_command(lower(trim(line)));
      return;
    }
    pending_ += line + '\n';
    if (!is_complete(pending_)) return;
    const std::string script = std::exchange(pending_, "");
    editor_.remember(std::string(trim(script)));
    const Interrupt interrupt([this] { connection_.cancel(); });
    for (const Statement& statement : split_statements(script)) {
      const auto start = std::chrono::steady_clock::now();
      run_statement(connection_, statement.text, options_);
      if (timer_) print_aside(fmt::format("Time: {}\n", display_time_since(start)));
    }
  }

  void run_dot_command(std::string_view line) {
    if (line.ends_with(';')) line.remove_suffix(1);
    const std::string_view name = line.substr(0, line.find(' '));
    const std::string argument(trim(line.substr(name.size())));
    if (name == ".help") {
      print(kHelp);
    } else if (name == ".tables") {
      Result tables = connection_.query("SELECT database || '.' || table_name FROM tarn_tables() WHERE kind = 'table'");
      for (TextRows rows = tables.next_text(); !rows.empty(); rows = tables.next_text()) {
        for (const auto& row : rows) print(display_lines(row[0].value_or("")));
      }
    } else if (name == ".format" || name == ".mode") {
      if (!formats().contains(argument)) throw Error(ErrorKind::Invalid, ".format takes table, csv, json or jsonl");
      options_.format = formats().at(argument);
    } else if (name == ".timer") {
      if (argument != "on" && argument != "off") throw Error(ErrorKind::Invalid, ".timer takes on or off");
      timer_ = argument == "on";
    } else {
      throw Error(ErrorKind::Invalid, fmt::format("there is no command {}; type .help", name));
    }
  }

  Connection connection_;
  PrintOptions options_;
  std::string pending_;  // The lines of an unfinished statement.
  bool timer_ = true;
  LineEditor editor_;
};

}  // namespace

void run_shell(Connection connection, const PrintOptions& options) { Shell(std::move(connection), options).run(); }

}  // namespace tarn::cli
