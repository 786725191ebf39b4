// What a client sends before it logs in: requests for encryption, and then its settings or a cancel request.
#pragma once

#include <optional>
#include <string>

#include "server/postgres/wire.h"
#include "tarn/options.h"

namespace tarn::server::postgres {

struct Startup {
  Properties settings;
  std::optional<std::string> cancel_key;
};

// Without `tls`, it declines to encrypt.
Startup read_startup(Wire& wire, ssl_ctx_st* tls);

}  // namespace tarn::server::postgres
