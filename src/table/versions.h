// How each table version spells a table's properties.
#pragma once

#include "timeline/config.h"

namespace tarn::table {

// The same table, with the same merge rule, in version 6, 8 or 9. Throws Unsupported if that version cannot say it.
Properties properties_for_version(const timeline::TableConfig& config, int version);

}  // namespace tarn::table
