// Checks the flags that would create a table against the table that exists.
#pragma once

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "sources/names.h"
#include "timeline/config.h"

namespace tarn::jobs {

// For a load's options and an ingestion job's.
template <class Options>
void check_agreement(const Options& options, const timeline::TableConfig& config, const std::string& table) {
  using Names = std::vector<std::string>;
  const auto compare = [&](std::string_view flag, const Names& given, const Names& stored) {
    if (given.empty() || std::ranges::equal(given, stored, {}, sources::match_key, sources::match_key)) return;
    fail(ErrorKind::Invalid, "{} is {}, but the table {} has {}; that cannot be changed", flag, join(given, ","), table,
         stored.empty() ? "none" : join(stored, ","));
  };
  const auto type_name = [](TableType type) { return Names{type == TableType::MergeOnRead ? "mor" : "cow"}; };
  compare("--key", options.key, config.key_fields);
  compare("--order-by", options.order_by, config.ordering_fields);
  compare("--partition-by", options.partition_by, config.partition_fields);
  if (options.type) compare("--type", type_name(*options.type), type_name(config.type));
}

}  // namespace tarn::jobs
