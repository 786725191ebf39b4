// The routes that CREATE ENDPOINT publishes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/offerings.h"
#include "server/http/exchange.h"
#include "server/hub.h"

namespace tarn::server::http {

inline constexpr std::string_view kEndpointsPath = "/v1/endpoints/";

// An answer from the cache needs no SQL session.
Reply call_endpoint(Hub& hub, const Request& request, const sql::Visitor& visitor);

// In OpenAPI.
std::string document_of(const std::vector<catalog::Endpoint>& endpoints, bool with_fixed_routes);
std::vector<catalog::Endpoint> callable_endpoints(const catalog::Account& account);

}  // namespace tarn::server::http
