#include "cli/each_table.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/display_text.h"
#include "cli/output.h"

namespace tarn::cli {

void add_table_option(CLI::App& app, std::optional<std::string>& table, const char* help) {
  // An unset shell variable must not mean every table.
  const auto set = [&table](const std::string& name) {
    if (name.empty()) throw CLI::ValidationError("TABLE", "the name is empty");
    table = name;
  };
  app.add_option_function<std::string>("TABLE", set, help)->type_name("");
}

bool for_each_table(const Lake& lake, const std::optional<std::string>& table,
                    const std::function<void(const std::string&)>& work) {
  if (table) {
    work(*table);
    return true;
  }
  bool is_fine = true;
  for (const std::string& name : lake.table_names()) {
    try {
      work(name);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Cancelled) throw;
      print_error(fmt::format("{}: {}", name, error.what()));
      is_fine = false;
    }
  }
  return is_fine;
}

void print_line(const std::string& text) { print(display(text).text + "\n"); }

}  // namespace tarn::cli
