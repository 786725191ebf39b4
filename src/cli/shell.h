// The interactive form of `tarn sql`.
#pragma once

#include "cli/row_printer.h"
#include "tarn/lake.h"

namespace tarn::cli {

// Returns when the user quits. A statement's error is printed, and the shell goes on.
void run_shell(Connection connection, const PrintOptions& options);

}  // namespace tarn::cli
