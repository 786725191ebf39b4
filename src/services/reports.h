// The procedures that only look. They need no consent.
#pragma once

#include "services/procedure.h"

namespace tarn::services {

Report show_commits(Call& call);
Report show_compaction(Call& call);
Report show_savepoints(Call& call);
Report stats_file_sizes(Call& call);

}  // namespace tarn::services
