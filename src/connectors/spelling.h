// From the ways in which sources spell values to the one that sources::convert reads.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connectors/cells.h"

namespace tarn::connectors {

// The result may point into `scratch`. Throws Invalid for a cell that is not so spelled.
std::string_view respell(const Cell& cell, const SourceColumn& column, const arrow::DataType& target,
                         std::string& scratch);

// In UTC, as 2026-03-01 14:30:00.000001, with `digits` as below.
void append_moment(std::int64_t microseconds, std::string& out, int digits = -1);

// As -838:59:59.5, with `digits` decimals; or, if that is -1, with as many as it needs.
void append_duration(std::int64_t microseconds, int digits, std::string& out);

}  // namespace tarn::connectors
