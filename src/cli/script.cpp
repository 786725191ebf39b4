#include "cli/script.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "cli/display_text.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "sources/script_text.h"
#include "tarn/error.h"

namespace tarn::cli {
namespace {

constexpr std::size_t kMaxScriptBytes = std::size_t{256} << 20;

[[noreturn]] void refuse(const std::string& origin, std::string_view reason) {
  throw Error(ErrorKind::Invalid, fmt::format("cannot read {}: {}", origin, reason));
}

std::string read_to_end(std::FILE* file, const std::string& origin) {
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(file) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file);
    if (std::ferror(file) != 0) refuse(origin, std::generic_category().message(errno));
    if (bytes.size() + count > kMaxScriptBytes) refuse(origin, "a script may hold 256 MB; use 'tarn load' for data");
    bytes.append(block.data(), count);
  }
  return bytes;
}

void print_rows(Result& result, const PrintOptions& options, ProgressLine& progress) {
  const auto printer = make_row_printer(result.columns(), options);
  TextRows rows = result.next_text(printer->style());
  // Rows on their way to a terminal or a pager would be drawn over.
  if (!output_is_file()) progress.finish();
  for (; !rows.empty(); rows = result.next_text(printer->style())) {
    Interrupt::throw_if_requested();
    printer->add(std::move(rows));
  }
  printer->finish();
}

std::string place(const Script& script, const Statement& statement) {
  return fmt::format("{}{}line {}", script.origin, script.origin.empty() ? "" : ", ", statement.line);
}

}  // namespace

Script read_script(const std::string& path) {
  const std::string origin = path == "-" ? "standard input" : path;
  if (path == "-") return {origin, sources::script_text(read_to_end(stdin, origin), origin)};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), &std::fclose);
  if (!file) refuse(origin, std::generic_category().message(errno));
  return {origin, sources::script_text(read_to_end(file.get(), origin), origin)};
}

void run_statement(Connection& connection, std::string_view statement, const PrintOptions& options,
                   const Parameters& parameters) {
  Interrupt::throw_if_requested();
  ProgressLine progress;
  const ProgressCallback callback = progress.callback();
  Result result = connection.execute(statement, parameters, callback);
  if (!result.columns().empty()) print_rows(result, options, progress);
  progress.finish();
  const auto print_notice = options.format == Format::Table ? print : print_aside;
  for (const std::string& notice : result.notices()) print_notice(display_lines(notice));
}

bool run_script(Connection& connection, const Script& script, const PrintOptions& options) {
  const Interrupt interrupt([&connection] { connection.cancel(); });
  const std::vector<Statement> statements = split_statements(script.text);
  bool is_clean = true;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    try {
      run_statement(connection, statements[i].text, options, script.parameters);
    } catch (const Error& error) {
      const std::string message = fmt::format("{}: {}", place(script, statements[i]), error.what());
      if (!script.keeps_going || error.kind() == ErrorKind::Cancelled)
        throw Error(error.kind(), message, error.context());
      print_error(message);
      is_clean = false;
    } catch (const ClosedPipe& closed) {
      if (i + 1 == statements.size() && is_clean && !connection.has_uncommitted_writes()) throw;
      if (i + 1 == statements.size()) break;
      // Ending quietly here would report success for statements that never ran.
      throw Error(ErrorKind::Cancelled,
                  fmt::format("{}: not run, since {}", place(script, statements[i + 1]), closed.what()));
    }
  }
  if (connection.has_uncommitted_writes())
    throw Error(ErrorKind::Invalid, "the script ends without COMMIT, so its transaction was rolled back");
  return is_clean;
}

}  // namespace tarn::cli
