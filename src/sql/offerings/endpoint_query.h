// An endpoint's query, with its arguments as parameters of their declared types.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "catalog/offerings.h"
#include "sql/session.h"

namespace tarn::sql {

inline constexpr std::int64_t kMaxPageRows = 1'000'000;
inline constexpr std::array<std::string_view, 4> kPagingParameters = {"limit", "offset", "format", "escape_formulas"};

// With a null for each. Throws Invalid if it uses one that is not declared.
std::string query_without_arguments(const catalog::EndpointVersion& endpoint);
std::string page_query(const catalog::EndpointVersion& endpoint, std::int64_t limit, std::int64_t offset);

// These throw Invalid, naming the parameter. `given` has no paging parameter.
void check_argument(Session& session, const catalog::Field& parameter, const std::string& text);
Parameters to_arguments(Session& session, const catalog::EndpointVersion& endpoint, const Properties& given);

}  // namespace tarn::sql
