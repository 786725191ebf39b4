// The catalog's tables, as the scripts that lead from each format to the next.
#pragma once

#include <vector>

namespace tarn::catalog {

std::vector<const char*> catalog_formats();
std::vector<const char*> audit_formats();

}  // namespace tarn::catalog
