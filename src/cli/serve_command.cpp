#include "cli/serve_command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/flags.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples =
    R"(The first start creates the user admin, with $TARN_ADMIN_PASSWORD or a password that it prints.
A port of 0 takes any free one.

Examples:
  tarn serve
  tarn serve --host 0.0.0.0 --tls-cert server.crt --tls-key server.key)";

}  // namespace

Command add_serve(CLI::App& tarn) {
  const auto options = std::make_shared<server::Options>();
  CLI::App* app =
      tarn.add_subcommand("serve", "Serve the lake over PostgreSQL's protocol, Flight SQL and HTTP")->footer(kExamples);
  const auto number = [&](const char* name, int& value, int least, int most, const char* unit, const char* help) {
    app->add_option(name, value, fmt::format("{} (default: {})", help, value))
        ->check(CLI::Range(least, most).description(""))
        ->type_name(unit);
  };
  const auto size = [&](const char* name, std::int64_t& value, const char* help) {
    app->add_option_function<std::string>(
           name, [&value, name](const std::string& text) { value = parse_size(name, text); },
           fmt::format("{} (default: {}MB)", help, value >> 20))
        ->type_name("SIZE");
  };
  app->add_option("--host", options->host, "The address to listen on (default: 127.0.0.1)")->type_name("ADDRESS");
  number("--http-port", options->http_port, 0, 65535, "PORT", "For HTTP");
  number("--pg-port", options->pg_port, 0, 65535, "PORT", "For PostgreSQL's clients");
  number("--flight-port", options->flight_port, 0, 65535, "PORT", "For Flight SQL");
  auto* certificate =
      app->add_option("--tls-cert", options->tls_certificate, "A certificate chain in PEM; TLS is then required");
  auto* key = app->add_option("--tls-key", options->tls_key, "Its private key")->type_name("FILE")->needs(certificate);
  certificate->type_name("FILE")->needs(key);
  app->add_flag("--no-tls", options->allows_plain_text, "Listen beyond loopback without TLS")->excludes(certificate);
  number("--max-connections", options->max_connections, 1, 10'000, "N", "For each protocol");
  size("--max-request", options->max_request_bytes, "The largest statement or message");
  size("--max-upload", options->max_upload_bytes, "The most rows that one request may send");
  number("--query-timeout", options->query_timeout_seconds, 1, 1'000'000, "SECONDS",
         "For a statement, with its reading");
  number("--shutdown-grace", options->shutdown_grace_seconds, 0, 86'400, "SECONDS",
         "For running statements, at a stop");
  number("--audit-days", options->audit_days, 1, 36'500, "DAYS", "How long the audit log keeps an event");
  app->add_option("--public-url", options->public_url, "Where recipients reach the HTTP port (default: as they asked)")
      ->type_name("URL");
  number("--share-link-seconds", options->share_link_seconds, 1, 3600, "SECONDS",
         "How long a link to a shared file works");
  number("--service-workers", options->service_workers, 0, 64, "N", "Tables maintained at once");
  number("--service-share", options->service_share_percent, 1, 100, "PERCENT", "Of a worker's time, while queries run");
  add_spark_submit(*app, options->spark_submit);
  return {app, [options](const GlobalFlags& global) { return serve(*options, global); }};
}

}  // namespace tarn::cli
