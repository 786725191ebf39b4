// How a lake is served. docs/server.md describes each of these.
#pragma once

#include <cstdint>
#include <string>

#include "tarn/error.h"

namespace tarn::server {

struct Options {
  // Throws Invalid if the server was given no way to reach Spark.
  const std::string& required_spark_submit() const {
    if (spark_submit.empty())
      throw Error(ErrorKind::Invalid, "the engine spark needs a server that has --spark-submit");
    return spark_submit;
  }

  std::string host = "127.0.0.1";
  int http_port = 8080;
  int pg_port = 5433;
  int flight_port = 8815;
  std::string tls_certificate;
  std::string tls_key;
  bool allows_plain_text = false;
  std::string public_url;

  int max_connections = 200;
  std::int64_t max_request_bytes = 64 << 20;
  std::int64_t max_upload_bytes = std::int64_t{4} << 30;
  int query_timeout_seconds = 3600;
  int shutdown_grace_seconds = 30;
  int audit_days = 90;
  int share_link_seconds = 900;

  int service_workers = 1;
  int service_share_percent = 50;
  std::string spark_submit;
};

}  // namespace tarn::server
