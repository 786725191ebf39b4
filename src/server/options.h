// How a lake is served. docs/server.md describes each of these.
#pragma once

#include <cstdint>
#include <string>

namespace tarn::server {

struct Options {
  std::string host = "127.0.0.1";
  int http_port = 8080;
  int pg_port = 5433;
  int flight_port = 8815;
  std::string tls_certificate;
  std::string tls_key;
  bool allows_plain_text = false;

  int max_connections = 200;
  std::int64_t max_request_bytes = 64 << 20;
  std::int64_t max_upload_bytes = std::int64_t{4} << 30;
  int query_timeout_seconds = 3600;
  int shutdown_grace_seconds = 30;
  int audit_days = 90;

  int service_workers = 1;
  int service_share_percent = 50;
};

}  // namespace tarn::server
