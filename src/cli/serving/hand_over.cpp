// `tarn serve` in the program that lacks the server.
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "cli/serve_command.h"

namespace tarn::cli {

void become_server(const GlobalFlags& global) {
  const std::string twin = std::filesystem::read_symlink("/proc/self/exe").replace_filename("tarn-server");
  execv(twin.c_str(), global.arguments);
  fail(ErrorKind::NotFound, "cannot run {}: {}; `make build` makes it", twin, std::generic_category().message(errno));
}

int serve(const server::Options& /*options*/, const GlobalFlags& global) {
  become_server(global);
  return kFailure;
}

}  // namespace tarn::cli
