// Works out what the checkpoint must keep of the commits that are archived.
#pragma once

#include <string>

#include "base/env.h"
#include "timeline/checkpoint.h"
#include "timeline/snapshot.h"

namespace tarn::services {

// Commits up to `until` are archived. Those that completed before `floor` are cut down to what still matters.
timeline::Checkpoint build_checkpoint(Env& env, const std::shared_ptr<const timeline::Snapshot>& snapshot,
                                      const std::string& until, const std::string& floor);

}  // namespace tarn::services
