// A materialized view holds what its author saw, so rights on it depend on the rights on its sources.
#pragma once

#include <string>

#include "catalog/rights.h"
#include "catalog/store.h"

namespace tarn::catalog {

// A source of `table` that the user may see only in part. Empty if there is none, or a grant names `table` itself.
std::string hidden_origin(Store& store, const Rights& rights, const Object& table);

}  // namespace tarn::catalog
