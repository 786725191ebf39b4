// What `tarn serve` does once its flags are read. Each of the two programs has its own, in `serving`.
#pragma once

#include "cli/command.h"
#include "server/options.h"

namespace tarn::cli {

int serve(const server::Options& options, const GlobalFlags& global);

}  // namespace tarn::cli
