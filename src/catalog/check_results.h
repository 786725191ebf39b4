// What each check found, each time that it ran. Thread safe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/access_rules.h"
#include "catalog/store.h"

namespace tarn::catalog {

struct CheckResult {
  bool has_passed() const { return outcome == "passed"; }

  Object object;
  std::string name;
  std::int64_t time_ms = 0;
  std::string severity;  // "blocking" or "warning".
  std::string outcome;   // "passed", "failed", or "error" if it could not run.
  std::int64_t failures = 0;
  std::string instant;  // Of the commit that it judged, if any.
  std::string detail;   // One failing row, or the error.
};

// The latest thousand of each check are kept.
void add_check_results(Store& store, const std::vector<CheckResult>& results);
std::vector<CheckResult> check_results(Store& store);  // Newest first.

}  // namespace tarn::catalog
