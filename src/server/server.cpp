#include "server/server.h"

#include <sys/resource.h>

#include <algorithm>

#include "api/lake_state.h"
#include "base/error.h"
#include "catalog/credentials.h"
#include "catalog/crypto.h"

namespace tarn::server {
namespace {

using catalog::Principal;

constexpr std::int64_t kAuditFlushMs = 250;

Options checked(Options options) {
  const bool is_loopback = options.host.starts_with("127.") || options.host == "::1" || options.host == "localhost";
  if (!is_loopback && options.tls_certificate.empty() && !options.allows_plain_text) {
    fail(ErrorKind::Invalid,
         "on {}, passwords and rows would cross the network in clear; give --tls-cert and --tls-key, or --no-tls",
         options.host);
  }
  return options;
}

// Each connection is a descriptor, and each scan holds a few.
void raise_file_limit() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

Server::Server(const std::string& lake_path, const LakeOptions& lake_options, const Options& options, const Log& log)
    : hub_(api::open_estate(lake_path, lake_options), checked(options), log) {}

std::optional<std::string> Server::create_first_user(const std::string& password) {
  catalog::AccessStore& access = hub_.estate->root().access();
  const auto rules = access.rules();
  if (std::ranges::any_of(rules->principals,
                          [](const auto& entry) { return entry.second.kind == Principal::Kind::Administrator; }))
    return std::nullopt;
  const std::string chosen = password.empty() ? catalog::random_text(12) : password;
  const std::string verifier = catalog::make_verifier(chosen, hub_.logins.salt_of("admin"));
  if (access.add_principal("admin", Principal::Kind::Administrator, verifier))
    return password.empty() ? std::optional(chosen) : std::nullopt;
  // Else another server has just made it.
  if (access.rules()->principals.at("admin").kind != Principal::Kind::Administrator)
    fail(ErrorKind::Invalid,
         "the lake has no administrator, and the name admin is taken; run ALTER USER ... ADMIN with `tarn sql`");
  return std::nullopt;
}

void Server::keep_audit_logs() {
  const bool prunes = last_pruning_ == SteadyTime() || steady_now() - last_pruning_ > std::chrono::hours(1);
  if (prunes) last_pruning_ = steady_now();
  const std::int64_t oldest_ms =
      hub_.estate->env().clock->now_ms() - (hub_.options.audit_days * std::int64_t{86'400'000});
  try {
    for (const catalog::Realm& realm : hub_.estate->realms()) {
      realm.names->catalog().audit().flush();
      if (prunes) realm.names->catalog().audit().forget_before(oldest_ms * 1000);
    }
    has_audit_failed_ = false;
  } catch (const std::exception& error) {
    if (!std::exchange(has_audit_failed_, true))
      hub_.log(fmt::format("the audit log cannot be written: {}", error.what()));
  }
}

std::vector<std::string> Server::start() {
  raise_file_limit();
  const std::string host =
      hub_.options.host.find(':') == std::string::npos ? hub_.options.host : "[" + hub_.options.host + "]";
  std::vector<std::string> addresses;
  const auto add = [&](std::unique_ptr<Door> door, const char* scheme) {
    addresses.push_back(fmt::format("{}://{}:{}", scheme, host, door->port()));
    doors_.push_back(std::move(door));
  };
  add(open_postgres(hub_), "postgresql");
  add(open_flight(hub_), hub_.has_tls() ? "grpc+tls" : "grpc");
  add(open_http(hub_), hub_.has_tls() ? "https" : "http");
  audit_keeper_ = SystemClock().repeat(kAuditFlushMs, [this] { keep_audit_logs(); });
  table_service_ = std::make_unique<TableService>(hub_);
  schedules_ = std::make_unique<Schedules>(hub_);
  catalog_keeper_ = std::make_unique<CatalogKeeper>(hub_);
  return addresses;
}

void Server::stop() {
  if (hub_.admission.is_closed()) return;
  hub_.admission.close(steady_now() + std::chrono::seconds(hub_.options.shutdown_grace_seconds));
  catalog_keeper_.reset();
  schedules_.reset();
  table_service_.reset();
  // HTTP goes last, so that /healthz can say what is happening.
  for (auto& door : doors_) door.reset();
  if (std::exchange(audit_keeper_, nullptr)) keep_audit_logs();
  try {
    hub_.endpoints.store_counts();
  } catch (const std::exception& error) {
    hub_.log(fmt::format("the endpoints' last counts are lost: {}", error.what()));
  }
}

}  // namespace tarn::server
