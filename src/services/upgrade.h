// Changes a table's version, up or down. A mark in its properties keeps writers out until that is done, and lets a
// later run go on from wherever this one stopped. Readers see the same rows throughout.
#pragma once

#include "services/job.h"

namespace tarn::services {

UpgradeResult upgrade(Job job, int version);

}  // namespace tarn::services
