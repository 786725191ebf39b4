// `tarn serve` in the program that has the server.
#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/variables.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/serve_command.h"
#include "server/server.h"

namespace tarn::cli {

void become_server(const GlobalFlags& /*global*/) {}

int serve(const server::Options& options, const GlobalFlags& global) {
  const Interrupt interrupt;
  server::Server server(global.lake_path(), global.options, options, print_error);
  if (const auto made = server.create_first_user(variable("TARN_ADMIN_PASSWORD")))
    print(fmt::format("Created the user admin. Its password, which is shown only now: {}\n", *made));
  std::string lines;
  const std::vector<std::string> addresses = server.start();
  for (const std::string& address : addresses) lines += fmt::format("Listening on {}\n", address);
  print(fmt::format("{}The console is at {}/\n", lines, addresses.back()));
  while (!Interrupt::requested()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  server.stop();
  return kSuccess;
}

}  // namespace tarn::cli
