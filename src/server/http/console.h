// The web console's files, which console/build.mjs turns into C++.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/http/exchange.h"

namespace tarn::server::http {

struct ConsoleFile {
  std::string_view name;
  std::string_view type;
  std::string_view bytes;
};

std::span<const ConsoleFile> console_files();

// Nothing unless the path is the console's.
std::optional<Reply> serve_console(const std::string& path);

}  // namespace tarn::server::http
