// tarn_input(): the rows that a client has sent with its statement.
#pragma once

#include <duckdb.hpp>
#include <optional>

#include "sql/session.h"

namespace tarn::sql {

duckdb::TableFunction input_function();
void set_input(duckdb::ClientContext& context, std::optional<Input> input);

}  // namespace tarn::sql
