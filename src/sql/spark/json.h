// Spark's JSON paths.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn::sql::spark {

// Empty if nothing matches, or if either argument is malformed. Throws for a path with several wildcards.
std::optional<std::string> get_json_object(std::string_view json, std::string_view path);

}  // namespace tarn::sql::spark
