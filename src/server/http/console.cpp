#include "server/http/console.h"

namespace tarn::server::http {
namespace {

// The editor makes style elements.
constexpr const char* kPolicy =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'";

}  // namespace

std::optional<Reply> serve_console(const std::string& path) {
  const bool is_page = path == "/";
  for (const ConsoleFile& file : console_files()) {
    if (is_page ? file.name != "index.html" : path != "/console/" + std::string(file.name)) continue;
    Reply reply{.type = std::string(file.type), .body = std::string(file.bytes)};
    reply.headers = {{"Content-Security-Policy", kPolicy}, {"Referrer-Policy", "no-referrer"}};
    // The others' names change with their bytes.
    if (file.name != "index.html") reply.headers["Cache-Control"] = "public, max-age=31536000, immutable";
    return reply;
  }
  return std::nullopt;
}

}  // namespace tarn::server::http
