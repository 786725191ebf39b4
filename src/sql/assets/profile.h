// Measures an asset's columns, by a query of the session's user.
#pragma once

#include "catalog/asset.h"
#include "sql/statements/request.h"

namespace tarn::sql::assets {

// Throws Denied unless the user sees all of it, since others will be shown the result.
void profile(const Request& request, const catalog::Facts& facts);

}  // namespace tarn::sql::assets
