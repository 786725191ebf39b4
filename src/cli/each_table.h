// For the subcommands that take one table, or else all.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/command.h"

namespace tarn::cli {

void add_table_option(CLI::App& app, std::optional<std::string>& table, const char* help);

// Among all tables, one's failure is reported and the others still get their turn. Returns whether none failed.
bool for_each_table(const Lake& lake, const std::optional<std::string>& table,
                    const std::function<void(const std::string&)>& work);

// Prints one line, with control characters made harmless.
void print_line(const std::string& text);

}  // namespace tarn::cli
