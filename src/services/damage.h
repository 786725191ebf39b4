// Live files that are missing or cannot be read, and what can be saved of their groups.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"

namespace tarn::services {

struct Damage {
  std::vector<std::string> problems;  // One for each file.
  timeline::FileSlice salvage;        // The files that its group can be rebuilt from.
  bool is_lossless = false;
};

// Reads every live file.
std::vector<Damage> find_damage(const Job& job, const SnapshotPtr& snapshot);

// Gives each such group a new base file, in one commit.
Outcome mend_damage(const Job& job, bool accepts_loss);

}  // namespace tarn::services
