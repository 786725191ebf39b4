// The statements about assets, endpoints and shares. Each is given the parser at the statement's start, and gives
// null, having done nothing, where the statement is another.
#pragma once

#include "sql/statements/request.h"

namespace tarn::sql {

Reply run_harvest_statement(const Request& request, Parser& parser);
Reply run_asset_statement(const Request& request, Parser& parser);
Reply run_endpoint_statement(const Request& request, Parser& parser);
Reply run_share_statement(const Request& request, Parser& parser);

}  // namespace tarn::sql
