// Record keys and partition paths, spelt as Hudi's key generators spell them.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "timeline/config.h"

namespace tarn::slice {

using StringsPtr = std::shared_ptr<arrow::StringArray>;

inline constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";

// Each value as Java renders it. Nulls stay null.
StringsPtr key_text(const std::shared_ptr<arrow::Array>& column);

// `field:value` pairs if `prefixed`, else the one value. A row with no usable key gets null or the empty string.
StringsPtr record_keys(const arrow::ArrayVector& columns, const std::vector<std::string>& fields, bool prefixed);

// Whether keys are `field:value`. Empty for the complex generator with one field, where it depends on the release.
std::optional<bool> keys_are_prefixed(const timeline::TableConfig& config);

// One level of a partition path. An empty value stands for null too.
std::string partition_segment(const timeline::TableConfig& config, std::size_t field, std::string_view value);

// Undoes the %XX of Hive and Hudi.
std::string unescape_partition(std::string_view text);

// Each partition field's text in the path; null where the path does not tell. Null and empty values both give "".
std::vector<std::optional<std::string>> partition_texts(const timeline::TableConfig& config, const std::string& path);

}  // namespace tarn::slice
