// Keys that a table holds more than once.
#pragma once

#include <string>
#include <vector>

#include "services/job.h"
#include "table/address.h"

namespace tarn::services {

// Every copy but the one that stays: that with the greatest ordering value, and of those the last written.
struct Duplicates {
  std::vector<table::Address> addresses;
  std::vector<std::string> keys;
};

Duplicates find_duplicates(const Job& job, const timeline::Snapshot& snapshot);

// Deletes them in one commit.
Outcome deduplicate(const Job& job);

}  // namespace tarn::services
