// Runs quality checks: on a table as it is, or as a commit would leave it.
#pragma once

#include <memory>
#include <vector>

#include "catalog/check_results.h"
#include "catalog/estate.h"
#include "sql/session.h"
#include "table/review.h"

namespace tarn::sql {
class Engines;
}

namespace tarn::sql::quality {

// `session` is a new one of the check's author. `candidate` may be null. A query that fails is a result too.
catalog::CheckResult run_check(std::shared_ptr<Session> session, const catalog::Check& check,
                               const table::Candidate* candidate, const ProgressCallback& progress = {});

// What to tell someone who may not see the failing row.
std::string describe(const catalog::CheckResult& result, bool with_detail);

// For a table that is about to be made: marks it if blocking checks are waiting for it.
void mark_if_checked(catalog::Names& names, const table::TableName& name, Properties& properties);

// It holds neither the estate nor the engines, which hold its environment.
std::shared_ptr<table::Reviewer> reviewer(const catalog::Estate& estate, std::weak_ptr<Engines> engines);

}  // namespace tarn::sql::quality
