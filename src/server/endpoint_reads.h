// What one run of an endpoint has read, judged before its answer is sent.
#pragma once

#include <set>

#include "catalog/estate.h"
#include "catalog/offerings.h"

namespace tarn::server {

// Throws Denied for a table that the endpoint's author did not choose, unless the caller may read it anyway. Others can
// change a view, or create the namesake of a dropped table.
void require_lent(const catalog::Account& caller, const catalog::EndpointVersion& version,
                  const std::set<catalog::Object>& reads);

// Whether one of the caller's policies or masks can change its mind without a commit.
bool has_varying_rule(const catalog::Account& caller, const std::set<catalog::Object>& reads);

}  // namespace tarn::server
