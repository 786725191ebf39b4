// What `tarn serve` does once its flags are read. Each of the two programs has its own, in `serving`.
#pragma once

#include "cli/command.h"
#include "server/options.h"

namespace tarn::cli {

int serve(const server::Options& options, const GlobalFlags& global);
// Returns only in the program that has the server. The other hands the whole command over to that one.
void become_server(const GlobalFlags& global);

int serve_demo(const server::Options& options, GlobalFlags global);

}  // namespace tarn::cli
