// What clients say in JSON.
#pragma once

#include <arrow/type_fwd.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "server/lookups.h"

namespace tarn::server {

// These throw Invalid.
nlohmann::json parse_object(const std::string& text);
std::string text_member(const nlohmann::json& object, const char* name);
std::vector<std::string> text_list(const nlohmann::json& object, const char* name);
std::optional<Literal> to_literal(const nlohmann::json& value);

// From `by`, `columns`, `filter` and `fresh`, where the object has them.
void read_lookup_options(const nlohmann::json& object, LookupRequest& request);
// Each is a value, or an array of them. They become text, which takes the columns' types.
std::shared_ptr<arrow::RecordBatch> to_keys(const nlohmann::json& keys);

}  // namespace tarn::server
