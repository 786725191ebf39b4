// Guesses which columns hold personal data. Each function gives a tag, or nothing.
#pragma once

#include <string>
#include <vector>

#include "catalog/asset.h"

namespace tarn::sql::assets {

std::string tag_by_name(const catalog::AssetColumn& column);
// From a sample of a column's values, of which most must fit.
std::string tag_by_values(const std::vector<std::string>& values);

}  // namespace tarn::sql::assets
