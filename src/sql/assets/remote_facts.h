// Harvests attached databases and metastores.
#pragma once

#include <vector>

#include "sql/remote/remotes.h"
#include "sql/statements/request.h"

namespace tarn::sql::assets {

// Throws if the source cannot be listed.
std::vector<catalog::Facts> remote_facts(const Request& request, const Remote& remote);

}  // namespace tarn::sql::assets
