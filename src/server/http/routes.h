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
  // True until the parameter `wait` has run out, the client has gone or the server stops. Waiting is no statement, so
  // it takes no place in a tenant's quota.
  std::function<bool()> patience() const;

  Hub& hub;
  const Request& request;
  std::shared_ptr<Client> client;
};

// Throws Invalid for a name that no engine has.
bool wants_spark(const std::string& engine);

// A query's rows, or its only one as an object. `what` is missing if there is none.
Reply list(const Call& call, const std::string& query, const Parameters& parameters = {});
Reply one(const Call& call, const std::string& query, const Parameters& parameters, const std::string& what);

Reply upload_rows(const Call& call);
Reply add_part(const Call& call);
Reply commit_parts(const Call& call);
Reply look_up(const Call& call);
Reply read_changed_keys(const Call& call);
Reply read_position(const Call& call);
Reply read_changes(const Call& call);
Reply move_consumer(const Call& call);
Reply list_assets(const Call& call);
Reply show_asset(const Call& call);
Reply describe_asset(const Call& call);
Reply profile_asset(const Call& call);
Reply show_lineage(const Call& call);
Reply search_assets(const Call& call);
Reply read_events(const Call& call);
Reply harvest(const Call& call);

}  // namespace tarn::server::http
