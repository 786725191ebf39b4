// Rows as CSV and as JSON objects, for the command and the server alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tarn/connection.h"

namespace tarn::api {

using Cells = std::vector<std::optional<std::string>>;

// With `escapes_formulas`, text that a spreadsheet would run starts with an apostrophe.
void append_csv_header(std::string& text, const std::vector<ResultColumn>& columns, bool escapes_formulas);
void append_csv_row(std::string& text, const Cells& row, const std::vector<ResultColumn>& columns,
                    bool escapes_formulas);

// Each in quotes, and with its colon. A JSON reader keeps one value per key, so a repeated name gets a number: id,
// id_1.
std::vector<std::string> json_keys(const std::vector<ResultColumn>& columns);
// The cells are JSON already.
void append_json_object(std::string& text, const Cells& row, const std::vector<std::string>& keys);

}  // namespace tarn::api
