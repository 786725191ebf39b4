// The names of base files and logs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tarn::timeline {

inline constexpr std::string_view kPartitionMarker = ".hoodie_partition_metadata";

struct FileName {
  std::string file_id;
  std::string instant;  // In a version 6 log, that of its slice.
  std::string token;
  bool is_log = false;
  int log_version = 0;
};

// Empty for any other file, CDC logs and checksums among them.
std::optional<FileName> parse_file_name(std::string_view name);

std::string base_file_name(std::string_view file_id, std::string_view instant, std::string_view format);
std::string log_file_name(std::string_view file_id, std::string_view instant);

}  // namespace tarn::timeline
