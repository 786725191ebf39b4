// Reading SQL scripts, and running statements with their answers printed.
#pragma once

#include <string>
#include <string_view>

#include "cli/row_printer.h"
#include "tarn/connection.h"

namespace tarn::cli {

struct Script {
  std::string origin;  // What errors call it: a file's name, "standard input", or nothing.
  std::string text;    // UTF-8, with no byte order mark.
  Parameters parameters;
  bool keeps_going = false;  // Errors are printed, and the next statement runs.
};

// From a file, or "-" for standard input, in UTF-8 or, with a byte order mark, UTF-16.
Script read_script(const std::string& path);

// Prints the rows, then the notices. The caller holds an Interrupt.
void run_statement(Connection& connection, std::string_view statement, const PrintOptions& options,
                   const Parameters& parameters = {});

// An error has its statement's line in front. Returns false if it went on after one.
bool run_script(Connection& connection, const Script& script, const PrintOptions& options);

}  // namespace tarn::cli
