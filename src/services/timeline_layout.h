// Converts a timeline, its archive and its schema history between the layout of version 6 and that of later ones.
#pragma once

#include <vector>

#include "services/job.h"

namespace tarn::services {

// The files of the other layout, for a step to publish. Nothing may be pending.
std::vector<timeline::Publication> convert_timeline(const Job& job, const timeline::Snapshot& snapshot,
                                                    const timeline::TableConfig& target);

// Whether the layout that the table does not use has any instant.
bool has_other_layout(const Job& job, const timeline::TableConfig& config);
void remove_other_layout(const Job& job);

}  // namespace tarn::services
