// The Delta Sharing protocol, with files in Parquet and no history.
#pragma once

#include <string_view>

#include "server/http/exchange.h"
#include "server/hub.h"

namespace tarn::server::http {

inline constexpr std::string_view kSharingPath = "/delta-sharing/";

// Its errors are replies, in that protocol's form.
Reply serve_sharing(Hub& hub, const Request& request);

}  // namespace tarn::server::http
