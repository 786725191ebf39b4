// Lineage as OpenLineage's run events, sent where its clients' usual environment variables say.
#pragma once

#include <string>

#include "catalog/lineage.h"

namespace tarn::catalog {

// A START event and then the one that ends the run. Returns what went wrong.
std::string send_events(Names& names, const Derivation& derivation);

}  // namespace tarn::catalog
