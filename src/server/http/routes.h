// What each path does. openapi.json describes them.
#pragma once

#include <memory>

#include "server/client.h"
#include "server/http/exchange.h"

namespace tarn::server::http {

// It throws what is to be the reply's error.
Reply route(Hub& hub, Request& request);

struct Call {
  std::string body() const;

  Hub& hub;
  const Request& request;
  std::shared_ptr<Client> client;
};

Reply upload_rows(const Call& call);
Reply look_up(const Call& call);

}  // namespace tarn::server::http
